# An actor for your own missions. Paths are from this file's folder. It flies with the shipped route policy.
algorithm: ag-drl
missions: [../missions/field.yaml, ../missions/formation.yaml]
# Drills keep it sound in places that your missions do not show it.
drills: [door, ring]
updates: 3000
checkpoint_every: 500
decisions_an_update: 60
test_flights: 4
