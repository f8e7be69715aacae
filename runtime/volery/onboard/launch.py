"""From the ground to the top of the column, in the order that each firmware asks for."""

from collections.abc import Callable, Iterator

import numpy as np

from volery.autopilot.vehicle import Vehicle
from volery.limits import Limits
from volery.numeric.records import Array
from volery.samples import Odometry

_STREAM_FIRST_S = 1.3  # PX4 wants over a second of setpoints before it will obey them
_GAIN, _THRUST_SHARE = 1.0, 0.5
STILL = (0.0, 0.0, 0.0)
_SPARE_S = 15.0


class LaunchError(Exception):
    pass


class Launch:
    """Call `step` in each cycle. Only this sends a command to arm."""

    def __init__(
        self, vehicle: Vehicle, limits: Limits, top: Array, estimate: Callable[[float], Odometry | None]
    ) -> None:
        self._vehicle, self._limits, self._top, self._estimate = vehicle, limits, top, estimate
        self._script, self._now_s = self._run(), 0.0
        self.climbing = False

    def step(self, now_s: float) -> bool:
        """Whether the drone is at the top."""
        self._now_s = now_s
        return next(self._script, True) is True

    def _idle(self) -> None:
        if not self._vehicle.firmware.takes_off_itself:  # an early setpoint would cancel ArduCopter's take-off
            self._vehicle.steer(self._now_s, STILL, STILL, None)

    def _await_errand(self) -> Iterator[None]:
        errand = self._vehicle.errand
        while errand and not errand.is_done():
            if failure := errand.failure(self._now_s):
                raise LaunchError(failure + (f": {self._vehicle.said}" if self._vehicle.said else ""))
            self._idle()
            yield

    def _known(self) -> Odometry:
        if (estimate := self._estimate(self._now_s)) is None:
            raise LaunchError("it lost its position while taking off")
        return estimate

    def _run(self) -> Iterator[None]:
        vehicle, began_s = self._vehicle, self._now_s
        while not vehicle.firmware.takes_off_itself and self._now_s - began_s < _STREAM_FIRST_S:
            self._idle()
            yield
        vehicle.enter(self._now_s, vehicle.firmware.obeying_mode)
        yield from self._await_errand()
        vehicle.arm(self._now_s)
        yield from self._await_errand()
        self.climbing, foot = True, np.array(self._known().position)
        if vehicle.firmware.takes_off_itself:
            vehicle.take_off(self._now_s, self._top[2] - foot[2])
            yield from self._await_errand()
        yield from self._climb(np.array([*foot[:2], self._top[2]]), self._top[2] - foot[2])

    def _climb(self, top: Array, climb_m: float) -> Iterator[None]:
        limits, began_s = self._limits, self._now_s
        while self._now_s - began_s < 3 * climb_m / min(limits.max_climb, 1.0) + _SPARE_S:
            estimate = self._known()
            left, near_m = top - estimate.position, 0.1 * min(limits.arrival_m, climb_m) + 2 * estimate.position_sigma
            if (
                abs(left[2]) < min(near_m, climb_m / 2)
                and np.linalg.norm(estimate.velocity) < 0.1 * limits.max_climb + 0.05
            ):
                return
            if not self._vehicle.firmware.takes_off_itself:
                thrust = _THRUST_SHARE * limits.thrust
                most = min(limits.max_climb, thrust * (self._now_s - began_s), float(np.sqrt(thrust * abs(left[2]))))
                self._vehicle.steer(self._now_s, np.clip(_GAIN * left, -limits.max_climb, (1, 1, most)), STILL, None)
            yield
        raise LaunchError("it did not reach the height of its start")
