# A route policy in well under a minute: 4 drones, and every other key at its default.
updates: 750
checkpoint_every: 250
