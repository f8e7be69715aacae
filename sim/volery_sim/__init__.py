"""Simulation: physics, radio, scoring and grid worlds."""
