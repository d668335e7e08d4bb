"""Safe file writes, the allocator, and text in tables."""
