# Written by benchmarks/scenarios.py.
formation: {shape: grid, spacing: 15, goal: [120.0, 50.0, 20.0]}
name: two-rectangles
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 50, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 150, position_error: 0.2, velocity_noise: 0.02}
site:
  bounds: {min: [-80.0, -20.0, 5.0], max: [180.0, 120.0, 45.0]}
  obstacles:
  - {shape: box, min: [39.5, 40, 0], max: [40.5, 50, 45]}
  - {shape: box, min: [59.5, 40, 0], max: [60.5, 50, 45]}
drones:
- {id: 1, start: [10.0, 87.5, 20.0]}
- {id: 2, start: [10.0, 72.5, 20.0]}
- {id: 3, start: [10.0, 57.5, 20.0]}
- {id: 4, start: [10.0, 42.5, 20.0]}
- {id: 5, start: [10.0, 27.5, 20.0]}
- {id: 6, start: [10.0, 12.5, 20.0]}
- {id: 7, start: [-5.0, 87.5, 20.0]}
- {id: 8, start: [-5.0, 72.5, 20.0]}
- {id: 9, start: [-5.0, 57.5, 20.0]}
- {id: 10, start: [-5.0, 42.5, 20.0]}
- {id: 11, start: [-5.0, 27.5, 20.0]}
- {id: 12, start: [-5.0, 12.5, 20.0]}
- {id: 13, start: [-20.0, 87.5, 20.0]}
- {id: 14, start: [-20.0, 72.5, 20.0]}
- {id: 15, start: [-20.0, 57.5, 20.0]}
- {id: 16, start: [-20.0, 42.5, 20.0]}
- {id: 17, start: [-20.0, 27.5, 20.0]}
- {id: 18, start: [-20.0, 12.5, 20.0]}
- {id: 19, start: [-35.0, 87.5, 20.0]}
- {id: 20, start: [-35.0, 72.5, 20.0]}
- {id: 21, start: [-35.0, 57.5, 20.0]}
- {id: 22, start: [-35.0, 42.5, 20.0]}
- {id: 23, start: [-35.0, 27.5, 20.0]}
- {id: 24, start: [-35.0, 12.5, 20.0]}
- {id: 25, start: [-50.0, 87.5, 20.0]}
- {id: 26, start: [-50.0, 72.5, 20.0]}
- {id: 27, start: [-50.0, 57.5, 20.0]}
- {id: 28, start: [-50.0, 42.5, 20.0]}
- {id: 29, start: [-50.0, 27.5, 20.0]}
- {id: 30, start: [-50.0, 12.5, 20.0]}
