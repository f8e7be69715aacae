"""The `volery` command. Exit status: 0 done, 1 the flight or check failed, 2 bad input."""

import sys
from importlib.metadata import version
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from volery.errors import CheckError, InputError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
_EXTRAS = {
    **dict.fromkeys(("torch", "onnx", "onnxscript", "sklearn", "tensorboard"), "train"),
    **dict.fromkeys(("pymoo", "highspy"), "tune"),
    **dict.fromkeys(("laspy", "pypcd4", "trimesh"), "site"),
    "ray": "ray",
    "rotorpy": "rotorpy",
}
_COMMANDS = {
    "demo": "Fly 8 drones, each in its own process, over real sockets.",
    "init": "Write a commented mission to start from.",
    "site": "Inspect, convert and preview a point cloud, a map, a flight plan or a mission.",
    "sim": "Simulate a mission, and write its report.",
    "evaluate": "Fly a mission on many seeds, with confidence intervals.",
    "hil": "Fly a mission in real time, with a `volery fly` process for each drone.",
    "fly": "Fly one drone through its autopilot. This runs on the drone.",
    "fleet": "Set up, deploy, check, command and watch a fleet.",
    "plan": "Find shortest paths on a Moving AI map.",
    "grid": "Fly many drones on a Moving AI grid with the route layer.",
    "fuse": "Run the estimator on a PX4 or ArduPilot log.",
    "train": "Train a route policy or an actor from a recipe.",
    "sweep": "Train several recipes on several seeds.",
    "tune": "Search the game's weights, or a baseline's, with NSGA-II.",
    "export": "Turn a checkpoint into a checked ONNX bundle.",
    "profile": "Time each stage of the decision cycle.",
    "selftest": "Check that this machine can fly. This runs on the drone.",
    "replay": "Run a flight log again, or show where another policy would differ.",
    "report": "Write one offline page from a simulation or a fleet's logs.",
}

app = App(
    name="volery",
    help="The runtime that flies on each drone of a swarm.",
    version=lambda: version("volery"),
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for _name, _help in _COMMANDS.items():
    app.command(f"volery_ground.commands.{_name}:{_name}", name=_name, help=_help)


def run(arguments: list[str]) -> int:
    try:
        return FAILED if app(arguments, exit_on_error=False) is False else 0
    except CycloptsError:  # it has printed the reason
        return BAD_INPUT
    except (InputError, CheckError) as error:
        print(error, file=sys.stderr)
        return FAILED if isinstance(error, CheckError) else BAD_INPUT
    except ImportError as error:
        missing = error.__cause__ if isinstance(error.__cause__, ImportError) else error
        if (name := str(missing.name).partition(".")[0]) not in _EXTRAS:
            raise
        print(f"This command needs {name}. In Volery's folder, run: pip install '.[{_EXTRAS[name]}]'", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        if error.filename is None:
            raise
        print(
            f"{error.filename}: {error.strerror}. Check the path, and that it may be read or written.", file=sys.stderr
        )
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED


def main() -> NoReturn:
    sys.exit(run(sys.argv[1:]))
