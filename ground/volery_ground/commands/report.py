"""`volery report`"""

from contextlib import ExitStack
from pathlib import Path

from volery.errors import InputError
from volery_ground.report.flight_page import write_report
from volery_ground.report.story import FILE_NAME, Story, load_story
from volery_ground.terminal import Json, show


def _story_of_logs(paths: tuple[Path, ...], out: Path) -> tuple[Story, list[str]]:
    from volery_ground.report import fleet_logs, from_logs  # a saved flight is drawn without the kernels

    with ExitStack() as stack:
        logs, recovered = fleet_logs.FleetLogs(paths, stack), []
        out.mkdir(parents=True, exist_ok=True)
        for log in (leg.log for leg in logs.legs if not leg.log.is_whole):
            recovered.append(str(out / f"{log.path.stem}.recovered.mcap"))
            log.write_whole(Path(recovered[-1]))
        return from_logs.story_of(logs, recovered), recovered


def report(*paths: Path, out: Path | None = None, json: Json = False) -> bool:
    """Write one offline page about a flight. A log that was cut short is read as far as it goes, and a whole copy made.

    Parameters
    ----------
    paths
        The output folder of `volery sim`, `demo` or `hil`. Or a fleet's .mcap logs, or the folders that hold them.
    out
        The folder for the page. By default, out/report.
    """
    if not paths:
        raise InputError("Give the output folder of `volery sim`, or a fleet's logs.")
    out, saved = out or Path("out/report"), paths[0] / FILE_NAME if paths[0].is_dir() else paths[0]
    if len(paths) == 1 and saved.name == FILE_NAME and saved.exists():
        story, recovered = load_story(saved), list[str]()
        out.mkdir(parents=True, exist_ok=True)
    else:
        story, recovered = _story_of_logs(paths, out)
    page, approach = write_report(out, story), story.approach
    result = {"verdict": story.verdict, "drones": len(story.motion.ids), "recovered": recovered, "report": str(page)}
    closest = {"min_separation_m": round(approach.distance_m, 4) if approach else None}
    show(result | closest, [("Result", story.verdict), *story.rows, ("Report", page)], json)
    return story.verdict in ("passed", "no breach")
