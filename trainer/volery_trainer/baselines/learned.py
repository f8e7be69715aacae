"""The actor flying alone, as independent PPO trains it."""

from volery.numeric.jit import kernel
from volery.numeric.records import Table
from volery.numeric.vectors import vec
from volery.stages.game import direct_velocity
from volery.stages.state import Memory, Node
from volery_trainer.baselines.pilot import Baseline, fly_at


@kernel
def _steer(memory: Memory, path: Table[Node]) -> None:
    """The action is added to the velocity that follows the path, so even an untrained actor gets there."""
    own = memory[0]
    direct = direct_velocity(own.limits, own.body, own.course, path)
    fading = min(own.course.remaining_m / (2.0 * own.limits.separation_m), 1.0) ** 2  # so that it can settle
    fly_at(own, direct + vec(own.counsel.acceleration) * (own.limits.top_speed * fading))


class ActorAlone(Baseline):
    def steer(self) -> None:
        self.actor.run(False)
        _steer(self.drone.memory, self.drone.path)
