# Five drones fly in a V, part round a tower, and form up again.
name: V round a tower
vehicle: {max_speed: 8, max_accel: 3}
safety: {separation: 4, clearance: 3}
link: {range: 500}
site:
  bounds: {min: [-30, -50, 5], max: [230, 50, 40]}
  obstacles:
    - {shape: cylinder, base: [90, 2, 0], radius: 4, height: 45}
formation: {shape: v, spacing: 12, goal: [200, 0, 20]}
drones:
  - {id: 1, start: [-7, 17, 20]}
  - {id: 2, start: [2, 8.5, 20]}
  - {id: 3, start: [10, 0, 20]}
  - {id: 4, start: [2, -8.5, 20]}
  - {id: 5, start: [-7, -17, 20]}
