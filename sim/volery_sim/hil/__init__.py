"""Hardware-in-the-loop: stand-ins for the autopilots, and the world around real `volery fly` processes."""
