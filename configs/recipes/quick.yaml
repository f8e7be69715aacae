# A route policy in a minute or so: 4 drones in very small cubes, where they meet often.
updates: 1800
checkpoint_every: 600
worlds: [{size: 3}, {size: 3, blocked: 0}, {size: 4}, {size: 6}, {size: 5, layout: corners}, {size: 9, layout: corners}]
reward: {collision: 10}
