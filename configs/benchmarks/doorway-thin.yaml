# Written by benchmarks/scenarios.py.
name: doorway-thin
control: {rate_hz: 20}
vehicle: {max_speed: 4, max_accel: 3, response_time: 0.25}
safety: {separation: 2, clearance: 0.7}
link: {range: 1000, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 180, position_error: 0.05, velocity_noise: 0.02, delay: 0.1, loss: 0.1}
site:
  bounds: {min: [-20.1, -12.0, 0.0], max: [20.1, 12.0, 8.0]}
  obstacles:
  - {shape: box, min: [-0.1, -12.0, 0.0], max: [0.1, 1.87, 8.0]}
  - {shape: box, min: [-0.1, 4.87, 0.0], max: [0.1, 12.0, 8.0]}
  - {shape: box, min: [-0.1, 1.87, 0.0], max: [0.1, 4.87, 1.33]}
  - {shape: box, min: [-0.1, 1.87, 4.33], max: [0.1, 4.87, 8.0]}
drones:
- {id: 1, start: [-8.1, -6.0, 4.0], goal: [8.1, -6.0, 4.0]}
- {id: 2, start: [-8.1, -2.0, 4.0], goal: [8.1, -2.0, 4.0]}
- {id: 3, start: [-8.1, 2.0, 4.0], goal: [8.1, 2.0, 4.0]}
- {id: 4, start: [-8.1, 6.0, 4.0], goal: [8.1, 6.0, 4.0]}
- {id: 5, start: [-12.1, -6.0, 4.0], goal: [12.1, -6.0, 4.0]}
- {id: 6, start: [-12.1, -2.0, 4.0], goal: [12.1, -2.0, 4.0]}
- {id: 7, start: [-12.1, 2.0, 4.0], goal: [12.1, 2.0, 4.0]}
- {id: 8, start: [-12.1, 6.0, 4.0], goal: [12.1, 6.0, 4.0]}
- {id: 9, start: [8.1, -6.0, 4.0], goal: [-8.1, -6.0, 4.0]}
- {id: 10, start: [8.1, -2.0, 4.0], goal: [-8.1, -2.0, 4.0]}
- {id: 11, start: [8.1, 2.0, 4.0], goal: [-8.1, 2.0, 4.0]}
- {id: 12, start: [8.1, 6.0, 4.0], goal: [-8.1, 6.0, 4.0]}
- {id: 13, start: [12.1, -6.0, 4.0], goal: [-12.1, -6.0, 4.0]}
- {id: 14, start: [12.1, -2.0, 4.0], goal: [-12.1, -2.0, 4.0]}
- {id: 15, start: [12.1, 2.0, 4.0], goal: [-12.1, 2.0, 4.0]}
- {id: 16, start: [12.1, 6.0, 4.0], goal: [-12.1, 6.0, 4.0]}
