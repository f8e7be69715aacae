# Written by benchmarks/scenarios.py.
name: agile-ring-300ms
control: {rate_hz: 50}
vehicle: {max_speed: 10, max_accel: 20, max_jerk: 30, response_time: 0.02}
safety: {separation: 0.43, clearance: 0.43}
link: {range: 1000, rate_hz: 50, clock_error: 0.001}
sim: {time_limit: 150, position_error: 0, velocity_noise: 0, delay: 0.3}
site:
  bounds: {min: [-15.0, -15.0, 0.0], max: [15.0, 15.0, 6.0]}
drones:
- {id: 1, start: [10.0, 0.0, 3.0], goal: [-10.0, 0.0, 3.0]}
- {id: 2, start: [8.09, 5.878, 3.0], goal: [-8.09, -5.878, 3.0]}
- {id: 3, start: [3.09, 9.511, 3.0], goal: [-3.09, -9.511, 3.0]}
- {id: 4, start: [-3.09, 9.511, 3.0], goal: [3.09, -9.511, 3.0]}
- {id: 5, start: [-8.09, 5.878, 3.0], goal: [8.09, -5.878, 3.0]}
- {id: 6, start: [-10.0, 0.0, 3.0], goal: [10.0, 0.0, 3.0]}
- {id: 7, start: [-8.09, -5.878, 3.0], goal: [8.09, 5.878, 3.0]}
- {id: 8, start: [-3.09, -9.511, 3.0], goal: [3.09, 9.511, 3.0]}
- {id: 9, start: [3.09, -9.511, 3.0], goal: [-3.09, 9.511, 3.0]}
- {id: 10, start: [8.09, -5.878, 3.0], goal: [-8.09, 5.878, 3.0]}
arrival: {radius: 0.3}
