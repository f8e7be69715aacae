"""`volery grid`"""

from pathlib import Path

from volery.policy.bundle import load_bundle
from volery_ground.terminal import Count, Json, Seed, show
from volery_sim.grid.benchmark_worlds import read_world
from volery_sim.grid.swarm import fly_grid


def grid(
    map: Path,
    /,
    *,
    scenarios: Path,
    agents: Count,
    max_steps: Count | None = None,
    seed: Seed = 0,
    bundle: Path | None = None,
    json: Json = False,
) -> bool:
    """Fly drones on a grid with the route layer, each knowing only the map and what is in range.

    Parameters
    ----------
    map
        A Moving AI .map or .3dmap.
    scenarios
        Its .scen or .3dscen. Each row is a drone.
    agents
        How many of its first rows to fly.
    max_steps
        When to give up. By default 1,000, and five times the longest shortest path.
    seed
        Breaks ties between equal moves.
    bundle
        A folder from `volery export`. By default, the shipped bundle.
    """
    world, axes = read_world(map, scenarios, agents)
    flight = fly_grid(world, load_bundle(bundle), max_steps or 1000 + 5 * int(world.shortest.max()), seed=seed)
    total, shortest, arrived = int(flight.costs.sum()), int(world.shortest.sum()), int(world.parked.sum())
    result = {
        "solved": flight.solved,
        "arrived": arrived,
        "collisions": flight.collisions,
        "steps": world.steps,
        "sum_of_costs": total,
        "sum_of_shortest_paths": shortest,
        "paths": flight.paths[:, :, :axes].swapaxes(0, 1).tolist(),
    }
    rows = [
        ("Arrived", f"{arrived} of {agents}, in {world.steps} steps"),
        ("Collisions", str(flight.collisions)),
        ("Sum of costs", f"{total}, {total / max(shortest, 1):.3f} times the shortest paths"),
    ]
    show(result, rows, json)
    return flight.solved and not flight.collisions
