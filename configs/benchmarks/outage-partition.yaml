# Written by benchmarks/scenarios.py.
name: outage-partition
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 1000, rate_hz: 10, clock_error: 0.02}
sim: {time_limit: 150, position_error: 0.2, velocity_noise: 0.02, delay: 0.3, jitter: 0.05, loss: 0.3, faults: [{kind: partition, start: 4, duration: 12, share: 0.5}]}
site:
  bounds: {min: [-88.0, -88.0, 10.0], max: [88.0, 88.0, 90.0]}
drones:
- {id: 1, start: [48.0, 0.0, 50.0], goal: [-48.0, 0.0, 50.0]}
- {id: 2, start: [41.569, 24.0, 50.0], goal: [-41.569, -24.0, 50.0]}
- {id: 3, start: [24.0, 41.569, 50.0], goal: [-24.0, -41.569, 50.0]}
- {id: 4, start: [0.0, 48.0, 50.0], goal: [0.0, -48.0, 50.0]}
- {id: 5, start: [-24.0, 41.569, 50.0], goal: [24.0, -41.569, 50.0]}
- {id: 6, start: [-41.569, 24.0, 50.0], goal: [41.569, -24.0, 50.0]}
- {id: 7, start: [-48.0, 0.0, 50.0], goal: [48.0, 0.0, 50.0]}
- {id: 8, start: [-41.569, -24.0, 50.0], goal: [41.569, 24.0, 50.0]}
- {id: 9, start: [-24.0, -41.569, 50.0], goal: [24.0, 41.569, 50.0]}
- {id: 10, start: [0.0, -48.0, 50.0], goal: [0.0, 48.0, 50.0]}
- {id: 11, start: [24.0, -41.569, 50.0], goal: [-24.0, 41.569, 50.0]}
- {id: 12, start: [41.569, -24.0, 50.0], goal: [-41.569, 24.0, 50.0]}
