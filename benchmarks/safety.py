"""Random missions flown by hostile policies, with the barrier on and off. No flight with it on may breach."""

import sys
from typing import NamedTuple

import numpy as np
from cyclopts import run

from common import workers
from volery.pilot import Pilot
from volery_sim.adversaries import ADVERSARIES, remove_barrier
from volery_sim.random_missions import random_mission
from volery_sim.simulate import simulate


class Trial(NamedTuple):
    seed: int
    adversary: str
    barrier: bool


class Outcome(NamedTuple):
    breaches: int
    closest_pair: float  # in separations
    flown: float  # by the mean drone, in separations


def fly(trial: Trial) -> Outcome:
    def tamper(pilot: Pilot) -> None:
        ADVERSARIES[trial.adversary](pilot)
        if not trial.barrier:
            remove_barrier(pilot)

    mission = random_mission(trial.seed)
    scorer = simulate(mission, trial.seed, tamper=tamper).world.scorer
    if trial.barrier and scorer.breaches:
        print(trial, scorer.breaches[0], flush=True)
    flown_m = np.asarray(scorer.scores)["flown_m"].mean()
    separation_m = mission.safety.separation
    return Outcome(len(scorer.breaches), min(scorer.separations_m) / separation_m, flown_m / separation_m)


def main(*, missions: int = 1000, first_seed: int = 10_000, unguarded: int = 200) -> None:
    """`unguarded` is how many of the missions are flown again with the barrier off."""
    safe = True
    for barrier, count in ((True, missions), (False, min(unguarded, missions))):
        for adversary in ADVERSARIES if count else ():
            trials = [Trial(seed, adversary, barrier) for seed in range(first_seed, first_seed + count)]
            breaches, closest, flown = np.array(list(workers().map(fly, trials))).T
            print(
                f"barrier {'on ' if barrier else 'off'}  {adversary:6}  {np.count_nonzero(breaches)} of {count} "
                f"missions breached; closest pair {closest.min():.3f} separations; "
                f"median flight {np.median(flown):.1f} separations",
                flush=True,
            )
            safe &= not (barrier and breaches.any())
    sys.exit(0 if safe else 1)


if __name__ == "__main__":
    run(main)
