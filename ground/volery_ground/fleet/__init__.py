"""The ground station: talking to the drones, checking a fleet, and flying one hardware-in-the-loop."""
