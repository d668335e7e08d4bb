"""Results as files: JSON, CSV or a bag."""
