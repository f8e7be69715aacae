"""The weights of the game's utility (AG-DRL equation 26), which is minus a cost in seconds.

The paper subtracts the distance to a threat, which would reward closing on it. Here nearness is the cost.
"""

from volery.numeric.records import Record, one


class Utility(Record):
    nearness: float  # seconds charged for each second spent at the very centre of a rival's berth
    discount: float  # of nearness, for each step ahead
    berth: float  # kept beyond the barrier's own distance, in separations
    age_share: float  # the packet age to plan for, over the mean age
    courtesy: float  # the weight of a rival that will yield, before this drone loses patience
    cluster: float  # the weight of a far peer, seen in its cluster
    obstacle: float  # as nearness, for the map
    intruder: float  # and for intruders
    intruder_berth: float  # beyond the distance that must be kept from one, as a share of it
    doubt: float  # the power of the evidence for an intruder, in its weight: more discounts a false alarm more
    exposed_courtesy: float  # the weight of a rival that will yield, while an intruder is near the plan
    slowing: float  # charged for each second of a manoeuvre at no speed: a queue holds up others too
    effort: float  # charged for each second of a manoeuvre at top speed
    right_hand: float  # bonuses for each second of a manoeuvre in a crowd: for passing on the right,
    layer: float  # for climbing or sinking to the drone's own layer,
    flow: float  # for moving with the density flow,
    advice: float  # and for turning the way that the route policy leans
    crowd: float  # the nearness, in plan steps, at which those bonuses are half paid
    habit: float  # plan steps that a manoeuvre must save to replace the one that peers have been told of
    stretch: float  # plan steps of travel added to each stopping segment, to cover the time between steps


def open_utility() -> Utility:
    """For open air, where it pays to keep moving and to spread out early."""
    return one(
        Utility,
        nearness=8.0,
        discount=0.65,
        berth=0.3,
        age_share=0.48,
        courtesy=0.25,
        cluster=0.05,
        obstacle=10.0,
        intruder=60.0,
        intruder_berth=0.5,
        doubt=2.0,
        exposed_courtesy=2.0,
        slowing=0.17,
        right_hand=0.65,
        layer=0.87,
        flow=0.094,
        advice=0.1,
        crowd=2.6,
        habit=0.85,
        stretch=0.11,
    )


def tight_utility() -> Utility:
    """For doors, jams and parked drones, where one goes and the others wait their turn."""
    return one(
        Utility,
        nearness=50.0,
        discount=0.97,
        berth=0.13,
        age_share=0.85,
        courtesy=0.02,
        cluster=0.0,
        obstacle=10.0,
        intruder=60.0,
        intruder_berth=0.5,
        doubt=2.0,
        exposed_courtesy=2.0,
        effort=0.4,
        right_hand=0.05,
        advice=0.1,
        crowd=1.0,
        habit=0.2,
        stretch=0.17,
    )
