# Drone 1's process dies as it gathers speed. Then drone 2 loses its link for a while.
faults:
  - {kind: kill, drones: [1], start: 2}
  - {kind: link-loss, drones: [2], start: 8, duration: 4}
