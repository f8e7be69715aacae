# Written by benchmarks/scenarios.py.
name: doorway-tunnel
control: {rate_hz: 20}
vehicle: {max_speed: 4, max_accel: 3, response_time: 0.25}
safety: {separation: 2, clearance: 0.7}
link: {range: 1000, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 180, position_error: 0.05, velocity_noise: 0.02, delay: 0.1, loss: 0.1}
site:
  bounds: {min: [-35.0, -12.0, 0.0], max: [35.0, 12.0, 8.0]}
  obstacles:
  - {shape: box, min: [-15.0, -12.0, 0.0], max: [15.0, -0.2, 8.0]}
  - {shape: box, min: [-15.0, 2.8, 0.0], max: [15.0, 12.0, 8.0]}
  - {shape: box, min: [-15.0, -0.2, 0.0], max: [15.0, 2.8, 2.9]}
  - {shape: box, min: [-15.0, -0.2, 5.9], max: [15.0, 2.8, 8.0]}
drones:
- {id: 1, start: [-23.0, -6.0, 4.0], goal: [23.0, -6.0, 4.0]}
- {id: 2, start: [-23.0, -2.0, 4.0], goal: [23.0, -2.0, 4.0]}
- {id: 3, start: [-23.0, 2.0, 4.0], goal: [23.0, 2.0, 4.0]}
- {id: 4, start: [-23.0, 6.0, 4.0], goal: [23.0, 6.0, 4.0]}
- {id: 5, start: [-27.0, -6.0, 4.0], goal: [27.0, -6.0, 4.0]}
- {id: 6, start: [-27.0, -2.0, 4.0], goal: [27.0, -2.0, 4.0]}
- {id: 7, start: [-27.0, 2.0, 4.0], goal: [27.0, 2.0, 4.0]}
- {id: 8, start: [-27.0, 6.0, 4.0], goal: [27.0, 6.0, 4.0]}
- {id: 9, start: [23.0, -6.0, 4.0], goal: [-23.0, -6.0, 4.0]}
- {id: 10, start: [23.0, -2.0, 4.0], goal: [-23.0, -2.0, 4.0]}
- {id: 11, start: [23.0, 2.0, 4.0], goal: [-23.0, 2.0, 4.0]}
- {id: 12, start: [23.0, 6.0, 4.0], goal: [-23.0, 6.0, 4.0]}
- {id: 13, start: [27.0, -6.0, 4.0], goal: [-27.0, -6.0, 4.0]}
- {id: 14, start: [27.0, -2.0, 4.0], goal: [-27.0, -2.0, 4.0]}
- {id: 15, start: [27.0, 2.0, 4.0], goal: [-27.0, 2.0, 4.0]}
- {id: 16, start: [27.0, 6.0, 4.0], goal: [-27.0, 6.0, 4.0]}
