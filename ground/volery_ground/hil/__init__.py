"""`volery hil`: the drones' processes, the flight, and what it came to."""
