# No-Prior: PGL-QMIX without the A* path.
mixer: lstm
prior: false

# The budget and the worlds, which all the comparisons share.
updates: 2000
checkpoint_every: 100
worlds: [{size: 3}, {size: 4}, {size: 6}, {size: 5, layout: corners}, {size: 9, layout: corners}, {size: 14, layout: corners}]
reward: {collision: 10}
test_maps: 64
encounters: 50
# As in the paper: hidden states meet only in the mixer, and only the team's error is minimised.
missing: 1
intent_loss: 0
individual_loss: 0
