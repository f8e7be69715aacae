# The drones that fly ../missions/swap.yaml. Make its keys with: volery fleet init --fleet configs/fleets/swap.yaml
version: 1
mission: ../missions/swap.yaml
time: gps
defaults: {autopilot: px4, connection: "serial:/dev/ttyTHS1:921600"}
drones:
  - {id: 1, address: 10.0.0.11}
  - {id: 2, address: 10.0.0.12}
  - {id: 3, address: 10.0.0.13, core: 3, priority: 50}
  - {id: 4, address: 10.0.0.14, autopilot: ardupilot, connection: "udpin:0.0.0.0:14550"}
