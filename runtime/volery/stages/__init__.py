"""The stages of one decision cycle. `Pilot.step` calls them in order."""
