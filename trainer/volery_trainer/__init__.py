"""Networks and the algorithms that train them. Needs the `train` extra."""
