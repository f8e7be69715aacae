# The recipe of the shipped route policy. Small cubes with 8 drones make them meet often.
seed: 0
drones: 8
updates: 5000
encounters: 6000
checkpoint_every: 1000
worlds:
  - {size: 4}
  - {size: 5}
  - {size: 6, blocked: 0.35}
  - {size: 6, blocked: 0}
  - {size: 9}
  - {size: 7, layout: corners}
  - {size: 14, layout: corners}
