"""The recipe of an actor: everything that decides what a run learns."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from volery.documents import Place, Section
from volery.mission.values import AnyCase
from volery_sim.drills import Drill
from volery_trainer.run import Schedule

_MOST_MISSIONS = 1000


def _beside_the_recipe(path: Path, info: ValidationInfo) -> Path:
    """A recipe from a checkpoint has no folder, and keeps its paths as they were."""
    if info.context is None:
        return path
    if not (info.context / path).exists():
        raise ValueError(
            f"there is nothing at {(info.context / path).resolve()}. Give its path from the recipe's folder."
        )
    return (info.context / path).resolve()


Beside = Annotated[Path, AfterValidator(_beside_the_recipe)]


class Curriculum(Section):
    """Equation 15: the difficulty of the drills rises to 1 along a sigmoid."""

    start: float = Field(default=0.5, ge=0, le=1)
    """The difficulty before the rise. It sets the number of drones and intruders."""
    midpoint: float = Field(default=0.1, ge=0, le=1)
    """The share of the run at which it rises fastest."""
    steepness: float = Field(default=20.0, gt=0, le=500)
    """The sigmoid's k, for a run of length 1."""

    def difficulty(self, progress: float) -> float:
        return self.start + (1 - self.start) / (1 + math.exp(-self.steepness * (progress - self.midpoint)))


class Costs(Section):
    """The reward is minus these, and minus the share of the time that is lost against flying alone."""

    team: float = Field(default=0.9, ge=0, le=1)
    """How much of a drone's reward is the mean of its neighbours'."""
    near_intruder: float = Field(default=6.0, ge=0)
    """Being at the very limit of an intruder's clearance. It fades out over half as far again."""
    near_peer: float = Field(default=0.0, ge=0)
    """The same for the separation, which the barrier keeps anyway."""
    breach: float = Field(default=30.0, ge=0)
    """A breach."""
    formation: float = Field(default=3.0, ge=0)
    """Being a whole spacing from the slot."""


class ActorRecipe(Schedule):
    algorithm: Annotated[Literal["ag-drl", "ippo"], AnyCase]
    """`ag-drl` is TD3, with the game and the barrier. `ippo` is the baseline: PPO, with neither."""
    route: Beside | None = None
    """The bundle whose route policy and intent models it flies with. By default, the shipped one."""
    drills: tuple[Annotated[Drill, AnyCase], ...] = Field(default=(), max_length=_MOST_MISSIONS)
    """Kinds of random mission: door, ring, field, crowd, formation or agile. Repeat one to draw it more often."""
    missions: tuple[Beside, ...] = Field(default=(), max_length=_MOST_MISSIONS)
    """Your own mission files. Each flight draws one of these or of the drills."""
    curriculum: Curriculum = Curriculum()
    costs: Costs = Costs()
    batch: int = Field(default=256, ge=2, le=65536)
    """Decisions in a batch. A drone makes one in each plan step."""
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    """Adam's first rate. It falls linearly to a twentieth."""
    discount: float = Field(default=0.95, gt=0, lt=1)
    """Gamma, for a plan step."""
    noise: float = Field(default=0.4, gt=0, le=2)
    """The standard deviation of the exploration."""
    replay: int = Field(default=200_000, ge=1000, le=2_000_000)
    """TD3: decisions kept, at 1.9 kB each."""
    decisions_an_update: float = Field(default=16.0, gt=0, le=1e4)
    """TD3: new decisions flown for each update."""
    lookahead: int = Field(default=12, ge=1, le=50)
    """TD3: rewards summed before the critic's own estimate is used."""
    target_rate: float = Field(default=0.01, gt=0, le=1)
    """TD3: the share of the networks blended into their targets at each update of the actor."""
    teacher_rate: float = Field(default=0.7, ge=0, le=10)
    """TD3: the first step size of the teacher's search. At 0 the teacher leaves the game alone."""
    warm_up: float = Field(default=0.7, ge=0, le=1)
    """TD3: the share of the run in which the teacher flies and is improved, and the actor imitates it."""
    imitation: float = Field(default=1.0, ge=0)
    """TD3: the weight of that imitation afterwards, beside the critic's value."""
    safety_loss: float = Field(default=0.02, ge=0)
    """TD3: the weight of the barrier's constraints that the blend would break."""
    error_priority: float = Field(default=0.4, ge=0, le=2)
    """TD3: the power of the TD error in a decision's chance of replay (alpha of equation 14)."""
    payoff_priority: float = Field(default=0.5, ge=0, le=2)
    """TD3: the power of what was at stake in the game (beta)."""
    parallel_flights: int = Field(default=16, ge=2, le=4096, multiple_of=2)
    """Flights flown together, on as many workers as there are, between two spells of learning."""
    test_flights: int = Field(default=8, ge=1, le=1000)
    """Flights in a test, at full difficulty."""

    def problems(self) -> list[tuple[Place, str]]:
        return [] if self.drills or self.missions else [([], "there is nothing to fly. Add `drills` or `missions`.")]
