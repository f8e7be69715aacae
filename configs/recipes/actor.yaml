# The shipped actor. It flies with the shipped route policy, so train and export route.yaml first.
algorithm: ag-drl
drills: [door, door, door, door, door, door, ring, ring, field, field, crowd, agile, formation]
updates: 16000
checkpoint_every: 2000
decisions_an_update: 160
replay: 300000
learning_rate: 2e-3
noise: 0.3
warm_up: 0.8
test_flights: 13
