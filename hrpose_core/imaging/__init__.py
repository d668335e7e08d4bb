"""A frame's pixels: the only code that touches them, and the coordinate convention."""
