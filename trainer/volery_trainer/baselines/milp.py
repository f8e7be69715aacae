"""A mixed-integer linear program over all drones at once (Richards and How), solved by HiGHS.

Each drone is a double integrator, and the cost is its distance from the goal, summed over the steps. Each
obstacle and each other drone is a box to stay outside, which takes six binaries a step. Those are added only
where a solution is found to need them.
"""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from time import monotonic
from typing import Any

import highspy
import numpy as np

from volery.errors import InputError
from volery.limits import derive_limits
from volery.map.atlas import atlas_of
from volery.mission.schema import Mission
from volery.numeric.records import Array, column
from volery_sim.flight import best_times_s
from volery_trainer.baselines.timetable import Timetable, ends_of

MAX_DRONES, MAX_SHAPES = 10, 200
TIME_LIMIT_S = 60.0
_STEPS, _SPARE_TIME = 14, 1.5
_SHARE = 0.9  # of the speed and thrust; the rest is for tracking the plan
_MARGIN = 0.25  # of the separation, for tracking errors and the curve between steps
_GAP, _EFFORT = 0.03, 0.2
# A level octagon with a flat top and bottom, and faces between them, stands in for a ball.
_FACES = np.array([face for face in itertools.product((-1, 0, 1), repeat=3) if any(face)], float)
_FACES /= np.linalg.norm(_FACES, axis=1, keepdims=True)
_FACE_SHARE = 0.93

Box = tuple[int, int, int, Array]  # a step; a drone; another drone or -1; rows of low and high


class _Program:
    def __init__(self, mission: Mission) -> None:
        limits, (starts, goals), site = derive_limits(mission), ends_of(mission), atlas_of(mission).site
        self.step_s = step_s = _SPARE_TIME * max(float(best_times_s(mission).max()), 1e-3) / (_SHARE * _STEPS)
        self.solver: Any = highspy.Highs()
        self.solver.silent()
        self.solver.setOptionValue("mip_rel_gap", _GAP)
        self.solver.setOptionValue("threads", 1)
        shape, margin_m = (len(starts), _STEPS + 1, 3), _MARGIN * limits.separation_m
        self.positions, self.velocities = (
            self.solver.addVariables(*shape, lb=-math.inf, out_array=True) for _ in range(2)
        )
        self._bounds = site.bounds + np.array([[0.5 * margin_m], [-0.5 * margin_m]])
        self._fly(starts, goals, _SHARE * limits.max_speed, _SHARE * limits.thrust * step_s)
        reach_m = column(site.shapes, "reach")[:, None] + margin_m
        self._boxes = np.stack([column(site.shapes, "low") - reach_m, column(site.shapes, "high") + reach_m], axis=1)
        half = np.array([limits.separation_m, limits.separation_m, limits.vertical_separation_m]) + margin_m
        self._around_a_drone, self._far_m = np.array([-half, half]), 2 * float(np.ptp(site.bounds, axis=0).max())

    def _fly(self, starts: Array, goals: Array, speed: float, change: float) -> None:
        solver, positions, velocities = self.solver, self.positions, self.velocities
        changes = velocities[:, 1:] - velocities[:, :-1]
        moved = positions[:, 1:] - positions[:, :-1] - 0.5 * self.step_s * (velocities[:, 1:] + velocities[:, :-1])
        for fixed in (moved, positions[:, 0] - starts, positions[:, -1] - goals, velocities[:, 0], velocities[:, -1]):
            solver.addConstrs(each == 0 for each in fixed.flat)
        for inside in (positions[:, 1:-1] - self._bounds[1], -positions[:, 1:-1] + self._bounds[0]):
            solver.addConstrs(each <= 0 for each in inside.flat)
        for vectors, most in ((velocities, speed), (changes, change)):
            for face in _FACES:
                solver.addConstrs(each <= _FACE_SHARE * most for each in (vectors * face).sum(axis=-1).flat)
        for costed, weight in ((positions - goals[:, None], 1.0), (changes, _EFFORT * self.step_s)):
            for each in costed.flat:
                size = solver.addVariable(obj=weight)
                solver.addConstrs([size >= each, size >= -each])

    def entered(self, positions: Array) -> Iterator[Box]:
        """Where a step has not both of its ends beyond one face of a box."""
        pairs = [
            (drone, other, self._around_a_drone[None])
            for drone, other in itertools.combinations(range(len(positions)), 2)
        ]
        for drone, other, boxes in [*((drone, -1, self._boxes) for drone in range(len(positions))), *pairs]:
            track = (positions[drone] - (positions[other] if other >= 0 else 0))[:, None]
            beyond = np.concatenate([track <= boxes[:, 0] + 1e-4, track >= boxes[:, 1] - 1e-4], axis=2)
            for step, box in np.argwhere(~(beyond[1:] & beyond[:-1]).any(axis=2)):
                yield step, drone, other, boxes[box]

    def keep_out(self, step: int, drone: int, other: int, box: Array) -> None:
        track = self.positions[drone] - self.positions[other] if other >= 0 else self.positions[drone]
        faces = self.solver.addBinaries(2, 3, out_array=True)
        self.solver.addConstr(faces.sum() >= 1)
        for point, axis in itertools.product(track[step : step + 2], range(3)):
            self.solver.addConstr(point[axis] + self._far_m * faces[0, axis] <= box[0, axis] + self._far_m)
            self.solver.addConstr(point[axis] - self._far_m * faces[1, axis] >= box[1, axis] - self._far_m)


@lru_cache(maxsize=4)
def _solved(mission: Mission) -> tuple[Timetable | None, float]:
    began, program = monotonic(), _Program(mission)
    solver = program.solver
    while (left_s := began + TIME_LIMIT_S - monotonic()) > 0:
        solver.setOptionValue("time_limit", min(left_s, TIME_LIMIT_S / 4))
        solver.run()
        if solver.getInfo().primal_solution_status != highspy.SolutionStatus.kSolutionStatusFeasible:
            break
        positions, velocities = solver.vals(program.positions), solver.vals(program.velocities)
        if not (boxes := list(program.entered(positions))):
            return Timetable(program.step_s, positions, velocities), monotonic() - began
        for box in boxes:
            program.keep_out(*box)
    return None, monotonic() - began


def plan_by_milp(mission: Mission) -> tuple[Timetable, float]:
    """The plan, and the seconds that it took. With no plan in the time allowed, the drones stay where they are."""
    shapes = len(atlas_of(mission).site.shapes)
    if len(mission.drones) > MAX_DRONES or shapes > MAX_SHAPES:
        raise InputError(
            f"MILP takes at most {MAX_DRONES} drones and {MAX_SHAPES} obstacles, "
            f"not {len(mission.drones)} and {shapes}. Choose another method."
        )
    timetable, seconds = _solved(mission)
    staying = np.repeat(ends_of(mission)[0][:, None], 2, axis=1)
    return timetable or Timetable(1.0, staying, 0 * staying), seconds
