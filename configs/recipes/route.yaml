# The shipped route policy: crowds, doors and open cubes, with 4 to 16 drones.
seed: 0
drones: 8
updates: 6000
encounters: 6000
checkpoint_every: 2000
parallel_worlds: 33
reward: {collision: 12, near_drone: 0.02, near_obstacle: 0, on_prior: 0}
worlds:
  # With no shield, where the agent has to learn to keep clear.
  - {size: 3, drones: 4}
  - {size: 4}
  - {size: 6, drones: 16}
  - {size: 7, drones: 16}
  - {size: 9, height: 1, drones: 6, blocked: 0.1}
  - {size: 7, layout: corners}
  - {size: 14, layout: corners}
  # Through the shield, where it learns to keep out of the way.
  - {size: 6, drones: 16, shield: true}
  - {size: 6, drones: 16, shield: true}
  - {size: 7, drones: 16, shield: true}
  - {size: 7, height: 3, layout: doors, blocked: 0.05, shield: true}
