# PGL-QMIX with the paper's own hyperparameters. Each of its steps is an update, so this takes more than a day.
worlds: [{size: 20, layout: corners}]
updates: 150000
checkpoint_every: 200
test_maps: 128
episode_steps: 200
window: 200
batch: 128
parallel_worlds: 1
replay_steps: 10000
hidden: 128
discount: 0.99
learning_rate: 5e-4
min_exploration: 0.01
missing: 1
intent_loss: 0
individual_loss: 0
