# Written by benchmarks/scenarios.py.
name: intruders
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 50, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 150, position_error: 0.2, velocity_noise: 0.02, delay: 0.3, jitter: 0.05, loss: 0.3, shuffle_goals: true, intruders: [{manoeuvre: cruise, appears: 5}, {manoeuvre: cross, appears: 7}, {
      manoeuvre: cross, appears: 9}, {manoeuvre: cruise, appears: 11}, {manoeuvre: cross, appears: 13}, {manoeuvre: cross, appears: 15}]}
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
- {id: 1, start: [-75.0, 12.5, 20.0], goal: [115.0, 12.5, 20.0]}
- {id: 2, start: [-75.0, 27.5, 20.0], goal: [115.0, 27.5, 20.0]}
- {id: 3, start: [-75.0, 42.5, 20.0], goal: [115.0, 42.5, 20.0]}
- {id: 4, start: [-75.0, 57.5, 20.0], goal: [115.0, 57.5, 20.0]}
- {id: 5, start: [-75.0, 72.5, 20.0], goal: [115.0, 72.5, 20.0]}
- {id: 6, start: [-75.0, 87.5, 20.0], goal: [115.0, 87.5, 20.0]}
- {id: 7, start: [-60.0, 12.5, 20.0], goal: [130.0, 12.5, 20.0]}
- {id: 8, start: [-60.0, 27.5, 20.0], goal: [130.0, 27.5, 20.0]}
- {id: 9, start: [-60.0, 42.5, 20.0], goal: [130.0, 42.5, 20.0]}
- {id: 10, start: [-60.0, 57.5, 20.0], goal: [130.0, 57.5, 20.0]}
- {id: 11, start: [-60.0, 72.5, 20.0], goal: [130.0, 72.5, 20.0]}
- {id: 12, start: [-60.0, 87.5, 20.0], goal: [130.0, 87.5, 20.0]}
- {id: 13, start: [-45.0, 12.5, 20.0], goal: [145.0, 12.5, 20.0]}
- {id: 14, start: [-45.0, 27.5, 20.0], goal: [145.0, 27.5, 20.0]}
- {id: 15, start: [-45.0, 42.5, 20.0], goal: [145.0, 42.5, 20.0]}
- {id: 16, start: [-45.0, 57.5, 20.0], goal: [145.0, 57.5, 20.0]}
- {id: 17, start: [-45.0, 72.5, 20.0], goal: [145.0, 72.5, 20.0]}
- {id: 18, start: [-45.0, 87.5, 20.0], goal: [145.0, 87.5, 20.0]}
- {id: 19, start: [-30.0, 12.5, 20.0], goal: [160.0, 12.5, 20.0]}
- {id: 20, start: [-30.0, 27.5, 20.0], goal: [160.0, 27.5, 20.0]}
- {id: 21, start: [-30.0, 42.5, 20.0], goal: [160.0, 42.5, 20.0]}
- {id: 22, start: [-30.0, 57.5, 20.0], goal: [160.0, 57.5, 20.0]}
- {id: 23, start: [-30.0, 72.5, 20.0], goal: [160.0, 72.5, 20.0]}
- {id: 24, start: [-30.0, 87.5, 20.0], goal: [160.0, 87.5, 20.0]}
- {id: 25, start: [-15.0, 12.5, 20.0], goal: [175.0, 12.5, 20.0]}
- {id: 26, start: [-15.0, 27.5, 20.0], goal: [175.0, 27.5, 20.0]}
- {id: 27, start: [-15.0, 42.5, 20.0], goal: [175.0, 42.5, 20.0]}
- {id: 28, start: [-15.0, 57.5, 20.0], goal: [175.0, 57.5, 20.0]}
- {id: 29, start: [-15.0, 72.5, 20.0], goal: [175.0, 72.5, 20.0]}
- {id: 30, start: [-15.0, 87.5, 20.0], goal: [175.0, 87.5, 20.0]}
sensors: {radar: {range: 80, error: 0.5}, camera: {range: 50, error: 0.3}}
