"""A mission as it is flown behind an autopilot: within both firmwares' usual limits, from the ground to the ground."""

from collections.abc import Iterator

from volery.documents import Place
from volery.mission.itinerary import itineraries
from volery.mission.schema import Mission
from volery.onboard.columns import Columns, ground_m

# What PX4 and ArduCopter both do as they come, for a mission that does not say.
USUAL_JERK, USUAL_CLIMB, USUAL_DESCENT = 4.0, 2.5, 1.5
SHORT_TIMEOUT_S, _TIMEOUT_CYCLES = 0.3, 4
LOWEST_START_M = 0.3


def as_flown(mission: Mission) -> Mission:
    vehicle = mission.vehicle
    filled = {
        "max_jerk": vehicle.max_jerk or USUAL_JERK,
        "max_climb": vehicle.max_climb or min(vehicle.max_speed, USUAL_CLIMB),
        "max_descent": vehicle.max_descent or min(vehicle.max_speed, USUAL_DESCENT),
        "setpoint_timeout": vehicle.setpoint_timeout or max(SHORT_TIMEOUT_S, _TIMEOUT_CYCLES / mission.control.rate_hz),
    }
    return mission.model_copy(update={"vehicle": vehicle.model_copy(update=filled)})


def column_problems(mission: Mission) -> Iterator[tuple[Place, str]]:
    """What keeps a mission from being flown behind an autopilot, wherever on Earth it lies."""
    for name in ("radar", "camera"):
        if getattr(mission.sensors, name):
            yield (
                ["sensors", name],
                "MAVLink carries no detections. Take this out, or feed `Pilot` from a loop of your own.",
            )
    columns, ids = Columns(as_flown(mission)), sorted(drone.id for drone in mission.drones)
    for index, (drone, route) in enumerate(zip(mission.drones, itineraries(mission), strict=True)):
        for end, name, pads in ((0, "start", columns.take_off), (-1, "goal", columns.landing)):
            place: Place = ["formation", "goal"] if mission.formation and end else ["drones", index, name]
            if route[end, 2] < ground_m(mission) + LOWEST_START_M:
                yield (
                    place,
                    f"the {name} of drone {drone.id} is where it hovers, so it must be above the ground. Raise it.",
                )
            elif culprit := columns.blocker(pads[ids.index(drone.id)]):
                yield place, f"the column under the {name} of drone {drone.id} is blocked by `{culprit}`. Move it."


def flight_problems(mission: Mission) -> Iterator[tuple[Place, str]]:
    if mission.site.origin is None:
        yield ["site"], "a flight needs `origin`. Add `origin: {latitude: ..., longitude: ..., height: ...}`."
    yield from column_problems(mission)
