"""The recipe of a route agent: everything that decides what a run learns."""

from typing import Annotated, Literal

from pydantic import Field

from volery.documents import Place, Section
from volery.mission.values import AnyCase
from volery.route.observation import OBSERVATION_SIZE
from volery_sim.grid.random_worlds import WorldKind
from volery_trainer.run import Schedule

TEST_DRONES = 4
_MOST_KEPT_UNITS = 1_200_000_000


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


class TrainingWorld(WorldKind):
    drones: int | None = Field(default=None, ge=1, le=64)
    """Drones in this kind of world, if not the recipe's."""
    shield: bool = False
    """Move through the shield, as in flight. Without it, the agent has to learn to keep clear."""


class RouteRecipe(Schedule):
    algorithm: Annotated[Literal["pgl-qmix", "mappo"], AnyCase] = "pgl-qmix"
    """Either way, every parallel world takes one step for each update."""
    prior: bool = True
    """False hides the A* path and its cost-to-go, from the agent and from the reward."""
    memory: bool = True
    """False puts a dense layer in place of the agent's LSTM."""
    mixer: Annotated[Literal["lstm", "dense", "qmix", "vdn"], AnyCase] = "lstm"
    """The paper's system-level LSTM, the same with a dense layer, QMIX's hypernetworks, or VDN's plain sum."""
    drones: int = Field(default=4, ge=1, le=64)
    """Drones in each training world. The trained agent flies in a swarm of any size."""
    worlds: tuple[TrainingWorld, ...] = Field(
        (*(TrainingWorld(size=size) for size in (4, 6, 10)), TrainingWorld(size=7, layout="corners")), min_length=1
    )
    """The parallel worlds take these kinds in turn."""
    episode_steps: int | None = Field(default=None, ge=1)
    """When an episode is given up. By default, 10 steps after twice its longest shortest path."""
    late: float = Field(default=0.25, ge=0, le=1)
    """The mean chance that a neighbour's hidden state is a move late. Each episode draws its own."""
    missing: float = Field(default=0.15, ge=0, le=1)
    """Likewise, that it is missing."""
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
    intent_loss: float = Field(default=10.0, ge=0)
    """The weight of teaching the first six hidden units to tell the neighbours the goal and the move after next."""
    reward: Reward = Reward()
    """The weights of the reward."""
    test_world: WorldKind = WorldKind(size=20, layout="corners")
    """Where success is measured: 4 drones, no shield, 200 steps."""
    test_maps: int = Field(default=128, ge=1, le=4096)
    """Maps in a test."""
    encounters: int = Field(default=600, ge=50, le=50_000)
    """Simulated encounters that the intent models are fitted to."""

    @property
    def kinds(self) -> list[TrainingWorld]:
        """Of each parallel world."""
        return [self.worlds[index % len(self.worlds)] for index in range(self.parallel_worlds)]

    @property
    def counts(self) -> list[int]:
        """The drones in each parallel world."""
        return [kind.drones or self.drones for kind in self.kinds]

    def problems(self) -> list[tuple[Place, str]]:
        found: list[tuple[Place, str]] = []
        if self.replay_steps <= 2 * self.window:
            found.append((["replay_steps"], "must be more than twice `window`. Raise it."))
        if (
            self.replay_steps * self.parallel_worlds * max(self.counts) * (2 * self.hidden + OBSERVATION_SIZE)
            > _MOST_KEPT_UNITS
        ):
            text = "the replay would pass the limit of 4.8 GB. Lower this, `parallel_worlds` or `drones`."
            found.append((["replay_steps"], text))
        if self.parallel_worlds < len(self.worlds):
            found.append((["parallel_worlds"], f"each of the {len(self.worlds)} `worlds` needs one. Raise it."))
        kinds: list[tuple[Place, WorldKind, int]] = [
            (["worlds", index], kind, kind.drones or self.drones) for index, kind in enumerate(self.worlds)
        ]
        kinds.append((["test_world"], self.test_world, TEST_DRONES))
        for place, kind, drones in kinds:
            if drones > kind.room:
                found.append((place, f"this holds at most {kind.room} drones, not {drones}. Make it larger."))
        if self.algorithm == "mappo" and any(kind.shield for kind in self.worlds):
            found.append((["algorithm"], "MAPPO learns only from its own moves. Take `shield` out of the `worlds`."))
        return found
