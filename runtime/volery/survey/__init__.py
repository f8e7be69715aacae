"""Reads the files that users arrive with: point clouds, flight plans and tables of drones."""
