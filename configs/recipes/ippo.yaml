# The independent PPO baseline of `volery evaluate --method ippo`, on the same kinds of flight as its comparison.
algorithm: ippo
drills: [field, field, formation, ring]
updates: 6000
checkpoint_every: 1000
learning_rate: 7e-4
noise: 0.25
parallel_flights: 8
discount: 0.9
costs: {team: 0, near_intruder: 3, near_peer: 3, breach: 5, formation: 1}
