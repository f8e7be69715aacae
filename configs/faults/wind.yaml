# A gusty wind from the south-west, from before take-off.
faults:
  - {kind: wind, start: -1, velocity: [4, 3, 0], gusts: 1}
