"""MAVLink 2 to PX4 or ArduCopter. Only `wire` does I/O."""
