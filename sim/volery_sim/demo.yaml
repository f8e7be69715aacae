# Two groups of four cross a field of obstacles in opposing directions.
name: Eight drones cross a field
control: {rate_hz: 20}
vehicle: {max_speed: 8, max_accel: 3, response_time: 0.25}
safety: {separation: 4, clearance: 2}
link: {range: 200, rate_hz: 10, clock_error: 0.02}
site:
  bounds: {min: [-60, -25, 2], max: [60, 25, 24]}
  obstacles:
    - {shape: cylinder, base: [-25, -13, 0], radius: 2, height: 26}
    - {shape: cylinder, base: [-18, 12, 0], radius: 2.5, height: 26}
    - {shape: cylinder, base: [22, 4, 0], radius: 2, height: 26}
    - {shape: sphere, center: [-12, -2, 11], radius: 3}
    - {shape: sphere, center: [8, 15, 12], radius: 3.5}
    - {shape: sphere, center: [28, -13, 10], radius: 2.5}
    - {shape: box, min: [0, -20, 0], max: [5, -6, 12]}
drones:
  - {id: 1, start: [-50, -15, 10], goal: [50, -5, 10]}
  - {id: 2, start: [-50, -5, 10], goal: [50, -15, 10]}
  - {id: 3, start: [-50, 5, 10], goal: [50, 15, 10]}
  - {id: 4, start: [-50, 15, 10], goal: [50, 5, 10]}
  - {id: 5, start: [50, -15, 10], goal: [-50, -15, 10]}
  - {id: 6, start: [50, -5, 10], goal: [-50, 5, 10]}
  - {id: 7, start: [50, 5, 10], goal: [-50, -5, 10]}
  - {id: 8, start: [50, 15, 10], goal: [-50, 15, 10]}
