"""The ground station: the `volery` command and its reports."""
