# The least that a mission needs, on a site with one obstacle of each shape.
control: {rate_hz: 20}
vehicle: {max_speed: 10, max_accel: 2, response_time: 0.25}
safety: {separation: 5, clearance: 5}
link: {range: 50, rate_hz: 10, clock_error: 0.02}
site:
  bounds: {min: [-100, -20, 5], max: [200, 120, 45]}
  obstacles:
    - {shape: sphere, center: [40, 50, 20], radius: 2}
    - {shape: cylinder, base: [60, 40, 0], radius: 2, height: 30}
    - {shape: box, min: [80, 0, 0], max: [84, 30, 25]}
drones:
  - {id: 1, start: [-75, 12.5, 20], goal: [115, 12.5, 20]}
  - {id: 2, start: [-75, 45, 20], goal: [115, 45, 20]}
  - {id: 3, start: [115, 30, 20], goal: [-75, 30, 20]}
