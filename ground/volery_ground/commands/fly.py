"""`volery fly`"""

import signal
import threading
from contextlib import ExitStack
from pathlib import Path

from volery.onboard.loop import Loop
from volery.onboard.messages import Phase
from volery.onboard.roster import Roster
from volery_ground.terminal import note


def fly(fleet: Path, /, *, id: int) -> None:
    """Fly one drone through its autopilot. It never arms until `volery fleet start`.

    It runs until it is stopped. If that is in the air, the autopilot's timeout stops the drone.

    Parameters
    ----------
    fleet
        The fleet file.
    id
        Which of its drones this is.
    """
    roster, stopping = Roster(fleet), threading.Event()

    def report(phase: Phase, remark: str) -> None:
        note(f"Drone {id}: {phase.name.lower()}" + (f" ({remark})" if remark else ""))

    with ExitStack() as stack:
        loop = Loop(roster, id, stack)
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: stopping.set()))
        note("Drone {}: mission {}, bundle {}, on {}".format(id, *roster.fingerprints, roster.members[id].connection))
        loop.run(lambda: not stopping.is_set(), report)
