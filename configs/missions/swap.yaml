# Four drones take off, swap places and land. It has an origin, so it can be flown: see ../fleets/swap.yaml.
name: Swap
vehicle: {max_speed: 4, max_accel: 2}
safety: {separation: 3, clearance: 2}
link: {range: 200}
site:
  origin: {latitude: 47.397742, longitude: 8.545594, height: 488}
  bounds: {min: [-25, -25, 2], max: [25, 25, 16]}
drones:
  - {id: 1, start: [-10, 0, 5], goal: [10, 0, 5]}
  - {id: 2, start: [10, 0, 5], goal: [-10, 0, 5]}
  - {id: 3, start: [0, -10, 5], goal: [0, 10, 5]}
  - {id: 4, start: [0, 10, 5], goal: [0, -10, 5]}
