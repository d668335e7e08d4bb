"""From a glance to the regions worth reading. Nothing here knows a network."""
