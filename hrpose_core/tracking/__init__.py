"""Follows one camera's people from frame to frame; `tracker` has the order of the steps."""
