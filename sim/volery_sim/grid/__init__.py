"""Grid worlds, where the route layer is trained and benchmarked."""
