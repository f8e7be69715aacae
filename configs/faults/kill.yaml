# Drone 1's process dies at full speed, in the middle of the swap. Then drone 2 loses its link for a while.
faults:
  - {kind: kill, drones: [1], start: 5.5}
  - {kind: link-loss, drones: [2], start: 8, duration: 4}
