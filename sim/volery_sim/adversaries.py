"""The worst that a policy could do, for testing the barrier. None of this is in the runtime."""

import numpy as np

from volery.pilot import Pilot


def command_at_random(pilot: Pilot) -> None:
    """Wild accelerations, each held for a random time, and now and then NaN."""
    rng, intent, limits = np.random.default_rng(pilot.drone_id), pilot.drone.own.intent, pilot.drone.limits
    cycles_to_top_speed = limits.top_speed / (limits.thrust * limits.cycle_s)
    control = intent.control

    def run() -> None:
        if not control.any() or np.isnan(control[0]) or rng.random() < 1 / (2 + cycles_to_top_speed):
            control[:] = rng.normal(0, 3 * limits.thrust, 3) if rng.random() > 0.05 else np.nan

    pilot.game.run = run  # type: ignore[method-assign]


def ram_nearest(pilot: Pilot) -> None:
    """Full speed at the nearest neighbour that the drone knows of, or at the middle of the site."""
    drone, limits = pilot.drone, pilot.drone.limits
    control, position, velocity = drone.own.intent.control, drone.body.position, drone.body.lead_velocity
    places, contact = np.asarray(drone.peers)["here"], drone.contact

    def run() -> None:
        offset = (places[drone.order[0]] if contact.count else drone.fleet.origin) - position
        control[:] = (offset * (2 * limits.max_speed / (np.linalg.norm(offset) + 1e-9)) - velocity) / limits.cycle_s

    pilot.game.run = run  # type: ignore[method-assign]


def remove_barrier(pilot: Pilot) -> None:
    """Fly whatever the game asks for, within the vehicle's limits."""
    body, limits, control = pilot.drone.body, pilot.drone.limits, pilot.drone.own.intent.control
    setpoint, velocity = body.setpoint, body.velocity

    def run(action: int) -> int:
        setpoint[0] = velocity * min(1.0, limits.max_speed / (np.linalg.norm(velocity) + 1e-9))
        setpoint[1] = np.nan_to_num(control * min(1.0, limits.thrust / (np.linalg.norm(control) + 1e-9)))
        return 0

    pilot.barrier.run = run


ADVERSARIES = {"random": command_at_random, "ram": ram_nearest}
