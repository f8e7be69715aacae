"""What a mission is made of."""

from volery.mission.schema import Mission

__all__ = ["Mission"]
