"""From poses in pixels to joints in metres."""
