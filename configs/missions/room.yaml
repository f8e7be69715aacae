# Four 30 g drones swap corners in a 2 m room, under motion capture.
name: Indoor swap
control: {rate_hz: 50}
vehicle: {max_speed: 1, max_accel: 2, response_time: 0.08}
safety: {separation: 0.25, vertical_separation: 0.5, clearance: 0.12}  # taller, for downwash
link: {range: 10, rate_hz: 25, clock_error: 0.002}
arrival: {radius: 0.05}
site:
  bounds: {min: [0, 0, 0.2], max: [2, 2, 1.8]}
  obstacles:
    - {shape: cylinder, base: [1, 1, 0], radius: 0.05, height: 2}
drones:
  - {id: 1, start: [0.25, 0.25, 1], goal: [1.75, 1.75, 1]}
  - {id: 2, start: [1.75, 1.75, 1], goal: [0.25, 0.25, 1]}
  - {id: 3, start: [0.25, 1.75, 1], goal: [1.75, 0.25, 1]}
  - {id: 4, start: [1.75, 0.25, 1], goal: [0.25, 1.75, 1]}
sim: {position_error: 0.002}
