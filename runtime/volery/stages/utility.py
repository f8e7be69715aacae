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
    right_hand: float  # the rest are bonuses, in plan steps: for passing on the right,
    flow: float  # for moving with the density flow,
    advice: float  # for making the route layer's move,
    habit: float  # and for keeping the manoeuvre that peers have been told of


def default_utility() -> Utility:
    return one(
        Utility,
        nearness=20.0,
        discount=0.9,
        berth=0.15,
        age_share=1.2,
        courtesy=0.5,
        cluster=0.05,
        obstacle=10.0,
        right_hand=0.3,
        flow=0.3,
        advice=0.1,
        habit=0.03,
    )
