"""Networks, the algorithms that train them, and the baselines. Only the first two need the `train` extra."""
