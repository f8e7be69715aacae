# Written by benchmarks/scenarios.py.
formation: {shape: line, spacing: 10, goal: [145, 50, 20]}
name: formation-line
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 1000, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 150, position_error: 0.2, velocity_noise: 0.02}
site:
  bounds: {min: [-100.0, -20.0, 5.0], max: [200.0, 120.0, 45.0]}
  obstacles:
  - {shape: sphere, center: [16.072, 0.031, 20], radius: 2}
  - {shape: sphere, center: [21.66, 36.803, 20], radius: 2}
  - {shape: sphere, center: [0.203, 19.308, 20], radius: 2}
  - {shape: sphere, center: [99.086, 78.693, 20], radius: 2}
  - {shape: sphere, center: [12.128, 22.577, 20], radius: 2}
  - {shape: sphere, center: [76.683, 91.684, 20], radius: 2}
  - {shape: sphere, center: [35.382, 78.571, 20], radius: 2}
  - {shape: sphere, center: [14.672, 54.173, 20], radius: 2}
  - {shape: sphere, center: [59.686, 78.99, 20], radius: 2}
  - {shape: sphere, center: [27.863, 41.363, 20], radius: 2}
  - {shape: sphere, center: [37.607, 13.791, 20], radius: 2}
  - {shape: sphere, center: [67.595, 55.736, 20], radius: 2}
  - {shape: sphere, center: [50.618, 62.641, 20], radius: 2}
  - {shape: sphere, center: [60.526, 7.316, 20], radius: 2}
  - {shape: sphere, center: [29.976, 40.334, 20], radius: 2}
  - {shape: sphere, center: [18.832, 72.077, 20], radius: 2}
  - {shape: sphere, center: [67.419, 76.696, 20], radius: 2}
  - {shape: sphere, center: [1.616, 9.742, 20], radius: 2}
  - {shape: sphere, center: [24.401, 54.149, 20], radius: 2}
  - {shape: sphere, center: [7.749, 92.73, 20], radius: 2}
  - {shape: sphere, center: [2.955, 63.206, 20], radius: 2}
  - {shape: sphere, center: [76.237, 58.418, 20], radius: 2}
  - {shape: sphere, center: [38.526, 86.025, 20], radius: 2}
  - {shape: sphere, center: [29.531, 18.555, 20], radius: 2}
  - {shape: sphere, center: [55.136, 12.369, 20], radius: 2}
drones:
- {id: 1, start: [-45.0, 105.0, 20.0]}
- {id: 2, start: [-45.0, 95.0, 20.0]}
- {id: 3, start: [-45.0, 85.0, 20.0]}
- {id: 4, start: [-45.0, 75.0, 20.0]}
- {id: 5, start: [-45.0, 65.0, 20.0]}
- {id: 6, start: [-45.0, 55.0, 20.0]}
- {id: 7, start: [-45.0, 45.0, 20.0]}
- {id: 8, start: [-45.0, 35.0, 20.0]}
- {id: 9, start: [-45.0, 25.0, 20.0]}
- {id: 10, start: [-45.0, 15.0, 20.0]}
- {id: 11, start: [-45.0, 5.0, 20.0]}
- {id: 12, start: [-45.0, -5.0, 20.0]}
