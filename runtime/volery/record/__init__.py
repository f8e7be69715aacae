"""The flight recorder: what goes into a log, the process that writes it, and reading and replaying it."""
