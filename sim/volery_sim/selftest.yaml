# What `volery selftest` flies from the ground to the ground. An image is built with the kernels that this uses.
name: Self-test
vehicle: {max_speed: 4, max_accel: 2}
safety: {separation: 3, clearance: 1.5}
link: {range: 200}
formation: {shape: line, spacing: 8, goal: [6, 0, 3.5]}
site:
  origin: {latitude: 47, longitude: 8, height: 500}
  bounds: {min: [-20, -20, 1], max: [20, 20, 12]}
  obstacles:
    - {shape: cylinder, base: [0, 4, 0], radius: 0.5, height: 12}
  fences:
    - {kind: exclusion, polygon: [[15, 15], [19, 15], [19, 19]]}
drones:
  - {id: 1, start: [-6, 4, 3.5]}
  - {id: 2, start: [-6, -4, 3.5]}
