"""Autopilots' flight logs, read as Volery's own samples."""
