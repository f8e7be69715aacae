"""A training recipe: everything that decides what a run learns."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from volery.documents import Document, Section
from volery_sim.grid.random_worlds import WorldKind


class Reward(Section):
    """PGL-QMIX's reward terms. The paper does not give their weights."""

    step: float = Field(default=0.1, ge=0)
    """The cost of a step away from the goal (mu)."""
    near_obstacle: float = Field(default=0.01, ge=0)
    """The cost of being beside an obstacle (rho_o)."""
    near_drone: float = Field(default=0.05, ge=0)
    """The cost of being beside another drone (rho_u)."""
    progress: float = Field(default=0.5, ge=0)
    """The potential's weight on the moves left to the goal (kappa_g)."""
    on_prior: float = Field(default=0.05, ge=0)
    """The potential's weight on the distance from the A* path (kappa_r)."""
    goal: float = Field(default=1.0, ge=0)
    """Won on reaching the goal, and lost on leaving it."""
    collision: float = Field(default=5.0, ge=0)
    """The cost of a collision."""


class Recipe(Section):
    version: int = Field(default=1, ge=1, le=1)
    """The version of the recipe format."""
    algorithm: Literal["pgl-qmix"] = "pgl-qmix"
    """What to train."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same recipe and seed give the same weights on the same machine."""
    drones: int = Field(default=4, ge=1, le=64)
    """Drones in each training world. The trained agent flies in a swarm of any size."""
    worlds: tuple[WorldKind, ...] = Field(
        (WorldKind(size=4), WorldKind(size=6), WorldKind(size=10), WorldKind(size=7, layout="corners")), min_length=1
    )
    """Each episode draws one of these."""
    updates: int = Field(default=1500, ge=1)
    """Gradient steps. Every parallel world takes one step between two of them."""
    parallel_worlds: int = Field(default=32, ge=1, le=1024)
    """Worlds stepped together."""
    replay_steps: int = Field(default=400, ge=64)
    """Steps kept of each parallel world."""
    batch: int = Field(default=32, ge=1, le=4096)
    """Windows in a batch."""
    window: int = Field(default=8, ge=1, le=200)
    """Steps in a window."""
    hidden: int = Field(default=64, ge=8, le=512)
    """Units of the LSTMs and dense layers. The first 64 of the agent's are broadcast."""
    discount: float = Field(default=0.9, gt=0, lt=1)
    """Gamma."""
    learning_rate: float = Field(default=2e-3, gt=0, le=1)
    """Adam's first rate. It falls linearly to a twentieth."""
    target_rate: float = Field(default=0.03, gt=0, le=1)
    """The share of the networks blended into their targets at each update."""
    min_exploration: float = Field(default=0.05, ge=0, le=1)
    """The chance of a random move, once it has fallen from 1 over the first fifth of the run."""
    individual_loss: float = Field(default=1.0, ge=0)
    """The weight of each drone's own TD error, beside the team's."""
    reward: Reward = Reward()
    """The weights of the reward."""
    test_world: WorldKind = WorldKind(size=20, layout="corners")
    """Where success is measured: 4 drones, no shield."""
    test_maps: int = Field(default=128, ge=1, le=4096)
    """Maps in a test."""
    encounters: int = Field(default=600, ge=50, le=50_000)
    """Simulated encounters that the intent models are fitted to."""
    checkpoint_every: int = Field(default=500, ge=1)
    """Updates between tests, each followed by a checkpoint."""


def load_recipe(path: Path) -> Recipe:
    document = Document(path)
    recipe = document.read(Recipe)
    if recipe.replay_steps <= 2 * recipe.window:
        raise document.error([(["replay_steps"], "must be more than twice `window`. Raise it.")])
    if recipe.replay_steps * recipe.parallel_worlds * recipe.drones > 4_000_000:
        text = "replay_steps x parallel_worlds x drones is over the limit of 4,000,000. Lower one of them."
        raise document.error([(["replay_steps"], text)])
    return recipe
