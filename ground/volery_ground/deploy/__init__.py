"""Building the image, and putting releases on drones over SSH."""
