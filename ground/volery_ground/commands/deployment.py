"""`volery fleet build`, `deploy`, `rollback` and `logs`"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from volery.errors import InputError
from volery.link.keys import key_name
from volery.onboard.roster import Roster
from volery_ground.deploy.collect import collect_from
from volery_ground.deploy.image import Engine, build_image, find_engine
from volery_ground.deploy.release import Release
from volery_ground.deploy.remote import Remote, on_each
from volery_ground.deploy.rollout import Outcome, Progress, deploy_to, roll_back
from volery_ground.fleet.arguments import FLEET_FILE, Drones, FleetPath
from volery_ground.terminal import Json, note, progress_bar, show

Bench = Annotated[bool, Parameter(help="Go on where an autopilot is not heard. You vouch that it is not armed.")]
_JETPACK = "nvcr.io/nvidia/l4t-jetpack:r36.4.0"


def build(
    source: Path = Path(),
    /,
    *,
    out: Path = Path("image.tar.gz"),
    arch: Literal["arm64", "amd64"] = "arm64",
    base: str | None = None,
    cpu: str = "generic",
    gpu_wheel: str | None = None,
    provider: Literal["tensorrt", "cuda"] | None = None,
    engine: Engine | None = None,
    json: Json = False,
) -> None:
    """Build Dockerfile.jetson into one file. This is the only step that needs the internet.

    Parameters
    ----------
    source
        Volery's own folder.
    out
        The file to write. `deploy` looks for it at the fleet file's `image`.
    arch
        The drones' architecture.
    base
        The image to start from: Debian, Ubuntu, or with --gpu-wheel NVIDIA's.
    cpu
        The model of processor to compile the kernels for, such as cortex-a78 for an Orin.
    gpu_wheel
        Build for the GPU, with the onnxruntime-gpu wheel at this URL. It must be for Python 3.11 and this JetPack.
    provider
        The provider that a GPU image insists on. By default tensorrt.
    engine
        By default Docker if it is running, and else Podman.
    """
    if provider and not gpu_wheel:
        raise InputError("--provider is for a GPU image. Give --gpu-wheel too.")
    if gpu_wheel and "#sha256=" not in gpu_wheel:
        raise InputError("--gpu-wheel: end the URL with #sha256= and the wheel's hash, so that it is pinned.")
    arguments = {"CPU": cpu}
    if gpu_wheel:
        arguments |= {
            "BASE": _JETPACK,
            "PYTHON": "python3.11",
            "GPU_WHEEL": gpu_wheel,
            "PROVIDER": provider or "tensorrt",
        }
    arguments |= {"BASE": base} if base else {}
    build_image(engine or find_engine(), source, "gpu" if gpu_wheel else "cpu", arch, arguments, out)
    size = out.stat().st_size
    show({"image": str(out.resolve()), "bytes": size}, [("Image", f"{out}, {size / 1e6:.0f} MB, for {arch}")], json)


@contextmanager
def _progress(remotes: list[Remote]) -> Iterator[Progress]:
    """A bar for each drone on a terminal. Elsewhere, a line for each step."""
    with progress_bar() as bar:
        tasks = {each.member.id: bar.add_task(f"Drone {each.member.id}", total=None, status="") for each in remotes}
        doing: dict[int, str] = {}

        def update(drone_id: int, words: str, done: int, total: int) -> None:
            if bar.disable and doing.get(drone_id) != words:
                note(f"Drone {drone_id}: {words}")
            doing[drone_id] = words
            bar.update(tasks[drone_id], completed=done, total=total or None, status=words)

        yield update


def _remotes(roster: Roster, drones: tuple[int, ...]) -> list[Remote]:
    return [Remote(roster, roster.member(each)) for each in dict.fromkeys(drones or roster.members)]


def _show(outcomes: Mapping[int, Any], as_json: bool, **more: str) -> bool:
    rows = []
    for drone_id, (words, version, failed, moved, count) in outcomes.items():
        traffic = f" ({', '.join(moved[:4])}: {count / 1e6:.1f} MB)" if moved else ""
        rows.append(
            (f"Drone {drone_id}", "FAILED: " * failed + words + traffic + (f". It is on {version}" if version else ""))
        )
    if len(versions := {outcome.version for outcome in outcomes.values()} - {None}) > 1:
        rows.append(("MIXED", f"these drones are on {len(versions)} versions. Deploy again, or roll back"))
    failed = [drone_id for drone_id, outcome in outcomes.items() if outcome.failed]
    result = {"failed": failed, "drones": {drone_id: outcome._asdict() for drone_id, outcome in outcomes.items()}}
    show(more | result, [*((name.capitalize(), value) for name, value in more.items()), *rows], as_json)
    return not failed


def deploy(
    *,
    drones: Drones = (),
    path: FleetPath = FLEET_FILE,
    dry_run: bool = False,
    bench: Bench = False,
    json: Json = False,
) -> bool:
    """Put the image, the bundle and the mission on the drones, over SSH. Each switches only after its self-test.

    Parameters
    ----------
    dry_run
        Ask each drone what it has, and say what would be sent.
    """
    roster = Roster(path)
    release, remotes = Release(roster), _remotes(roster, drones)
    secrets = {each.member.id: roster.keys.secret_certificate(key_name(each.member.id)) for each in remotes}
    with _progress(remotes) as progress:

        def to_one(remote: Remote) -> Outcome:
            return deploy_to(remote, release, secrets[remote.member.id], progress, dry_run=dry_run, bench=bench)

        outcomes = on_each(remotes, to_one)
    return _show(outcomes, json, version=release.version)


def rollback(
    *,
    drones: Drones = (),
    path: FleetPath = FLEET_FILE,
    dry_run: bool = False,
    bench: Bench = False,
    json: Json = False,
) -> bool:
    """Take the drones that have the newest version back to the one before. Each keeps two earlier ones.

    Parameters
    ----------
    dry_run
        Say what each would go back to.
    """
    return _show(roll_back(_remotes(Roster(path), drones), newest_only=not drones, dry_run=dry_run, bench=bench), json)


def logs(*, drones: Drones = (), path: FleetPath = FLEET_FILE, out: Path = Path("logs"), json: Json = False) -> bool:
    """Fetch the flight logs that are not yet here, for `volery report`.

    Parameters
    ----------
    out
        The folder for them.
    """
    remotes = _remotes(Roster(path), drones)
    out.mkdir(parents=True, exist_ok=True)
    with _progress(remotes) as progress:
        outcomes = on_each(remotes, lambda remote: collect_from(remote, out, progress))
    return _show(outcomes, json, logs=str(out))
