# An 800 m site with an L-shaped fence, a no-fly zone, waypoints, and a poor radio that fails for 10 s.
name: Fenced survey
vehicle: {max_speed: 12, max_accel: 3, max_climb: 3, max_descent: 1.5}
safety: {separation: 10, clearance: 5}
link: {range: 1500}
arrival: {radius: 2}
site:
  bounds: {min: [0, 0, 10], max: [800, 800, 120]}
  obstacles:
    - {shape: cylinder, base: [400, 150, 0], radius: 0.5, height: 150}  # a mast
  fences:
    - kind: inclusion
      polygon: [[0, 0], [800, 0], [800, 800], [500, 800], [500, 300], [0, 300]]
      ceiling: 100
    - kind: exclusion
      polygon: [[600, 400], [720, 400], [720, 520], [660, 450], [600, 520]]
drones:
  - {id: 1, start: [50, 150, 40], goal: [660, 750, 40], waypoints: [[700, 150, 40]]}
  - {id: 2, start: [50, 100, 40], goal: [600, 750, 60]}
  - {id: 3, start: [700, 750, 40], goal: [50, 200, 40]}
sim:
  delay: 0.2
  loss: 0.2
  faults:
    - {kind: blackout, start: 40, duration: 10}
