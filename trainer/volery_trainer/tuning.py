"""NSGA-II over a method's settings, and the fuzzy compromise among the best of them (AG-DRL 4.3)."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.config import Config
from pymoo.core.problem import Problem
from pymoo.optimize import minimize
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from volery.mission.schema import Mission
from volery.numeric.records import Array
from volery_sim.campaign import Summary
from volery_sim.workers import Workers
from volery_trainer.baselines.methods import SETTINGS, Method

Config.warnings["not_compiled"] = False  # it would go to standard output
_AMPLE_ROOM = 2.0

Trial = tuple[Mission, int]


class Candidate(NamedTuple):
    """Settings, and their three objectives. Less is better in each."""

    settings: dict[str, float]
    failures: float  # the share of the drones that were in a breach, or did not arrive
    slowdown: float
    nearness: float  # the distance required over the closest approach, so above 1 in a breach

    @property
    def objectives(self) -> tuple[float, float, float]:
        return self.failures, self.slowdown, self.nearness


def _nearness(mission: Mission, flight: Summary) -> float:
    """To a peer or an intruder. The map counts only in a breach, since a door sets how near it must be."""
    rooms = [
        (flight["min_separation_m"], mission.safety.separation),
        (flight["min_intruder_m"], mission.safety.clearance),
    ]
    return 1 / min([_AMPLE_ROOM, *(max(found / needed, 0.1) for found, needed in rooms if found is not None)])


def _fly(job: tuple[Method, Mission, int]) -> Summary:
    method, mission, seed = job
    return method.fly(mission, seed)


class _Search(Problem):
    def __init__(
        self, method: Method, trials: Sequence[Trial], workers: Workers, on_flight: Callable[[], None]
    ) -> None:
        self.ranges = SETTINGS[method.name]
        _, lows, highs = np.array(list(self.ranges.values())).T
        super().__init__(n_var=len(lows), n_obj=3, xl=lows, xu=highs)
        self._method, self._trials, self._workers, self._on_flight = method, trials, workers, on_flight
        self.tried: list[Candidate] = []

    def _evaluate(self, rows: Array, out: dict[str, Array], *_: object, **__: object) -> None:
        generation = [dict(zip(self.ranges, row.round(3).tolist(), strict=True)) for row in rows]
        jobs = [(self._method._replace(settings=settings), *trial) for settings in generation for trial in self._trials]
        flights = self._workers.map(_fly, jobs)
        for settings in generation:
            figures = []
            for (mission, _seed), flight in zip(self._trials, flights, strict=False):
                figures.append(
                    (flight["failed_drones"] / flight["drones"], flight["capped_slowdown"], _nearness(mission, flight))
                )
                self._on_flight()
            self.tried.append(Candidate(settings, *(round(fmean(each), 4) for each in zip(*figures, strict=True))))
        out["F"] = np.array([candidate.objectives for candidate in self.tried[-len(rows) :]])


def search(
    method: Method,
    trials: Sequence[Trial],
    workers: Workers,
    *,
    population: int,
    generations: int,
    seed: int,
    on_flight: Callable[[], None] = lambda: None,
) -> list[Candidate]:
    """Every candidate tried. All fly the same trials, and the first has the settings that the method came with."""
    problem = _Search(method, trials, workers, on_flight)
    given = (dict(trials[0][0].policy.weights) if method.name in ("volery", "game") else {}) | dict(method.settings)
    first = np.clip([given.get(name, each.default) for name, each in problem.ranges.items()], problem.xl, problem.xu)
    others = np.random.default_rng(seed).uniform(problem.xl, problem.xu, (population - 1, len(first)))
    others[::2] = (others[::2] + 2 * first) / 3  # half of them near what is known to fly
    algorithm = NSGA2(pop_size=population, sampling=np.vstack([first, others]))
    minimize(problem, algorithm, ("n_gen", generations), seed=seed)
    return problem.tried


def front_of(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that no other beats or equals in every objective, fastest first."""
    objectives = np.array([candidate.objectives for candidate in candidates])
    best = NonDominatedSorting().do(objectives, only_non_dominated_front=True)
    return sorted((candidates[index] for index in best), key=lambda candidate: candidate.slowdown)


def safest(front: Sequence[Candidate]) -> list[Candidate]:
    """Time is never bought with failures, so choices are made among these."""
    fewest = min(candidate.failures for candidate in front)
    return [candidate for candidate in front if candidate.failures == fewest]


def compromise(front: Sequence[Candidate]) -> Candidate:
    """Each objective's membership falls linearly from 1 at the best to 0 at the worst. The greatest sum wins."""
    choices = safest(front)
    objectives = np.array([candidate.objectives for candidate in choices])
    memberships = (objectives.max(axis=0) - objectives) / np.maximum(np.ptp(objectives, axis=0), 1e-12)
    return choices[int(memberships.sum(axis=1).argmax())]
