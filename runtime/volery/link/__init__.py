"""What drones say to each other, and how it travels."""
