# Three drones on raw sensors meet a wall that is not on their map, two intruders, and GPS interference.
name: What the map does not show
vehicle: {max_speed: 8, max_accel: 3}
safety: {separation: 5, clearance: 3}
link: {range: 400}
sensors:
  radar: {range: 80, error: 0.5}
  camera: {range: 50, error: 0.3, field_of_view: 120}
  range: {range: 30}
site:
  bounds: {min: [-20, -50, 3], max: [220, 50, 30]}
drones:
  - {id: 1, start: [0, -15, 15], goal: [200, -15, 15]}
  - {id: 2, start: [0, 0, 15], goal: [200, 0, 15]}
  - {id: 3, start: [0, 15, 15], goal: [200, 15, 15]}
sim:
  raw_sensors: true
  sensor_faults:
    - {sensor: gps, kind: offset, start: 10, duration: 8}
  intruders:
    - {manoeuvre: cross, appears: 4}
    - {manoeuvre: pursue, appears: 6, speed: 4}
  unmapped:
    - {shape: box, min: [150, -20, 0], max: [152, 10, 40]}
