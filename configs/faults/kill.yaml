# Drone 1's process dies in flight, past the middle of the swap. Then drone 2 loses its link for a while.
faults:
  - {kind: kill, drones: [1], start: 6.5}
  - {kind: link-loss, drones: [2], start: 8, duration: 4}
