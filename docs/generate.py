"""Rewrites the tables in these pages that come from the code. A test fails if they are out of date."""

import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from volery.documents import models_in
from volery.failsafe import RULES
from volery.mission import Mission
from volery.onboard.roster import FleetFile
from volery.survey.expansion import FenceKeys, RouteKeys
from volery.survey.placing import CloudKeys
from volery_sim.hil.faults import Fault
from volery_trainer.actor.recipe import ActorRecipe
from volery_trainer.baselines.methods import SETTINGS
from volery_trainer.route.recipe import RouteRecipe

FOLDER = Path(__file__).parent
_DESCRIBED_ELSEWHERE = ("test_world", "camera", "unmapped")


def key_rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        inner = models_in(field.annotation)
        if field.description:
            default = (
                "required"
                if field.is_required()
                else ""
                if inner or field.default in (None, (), "", {})
                else field.default
            )
            shown = str(default).lower() if isinstance(default, bool) else default
            yield f"| `{prefix}{name}` | {shown} | {' '.join(field.description.split())} |"
        for each in inner if name not in _DESCRIBED_ELSEWHERE else ():
            listed = "[]" if "tuple" in str(field.annotation) else ""
            kind = f"<{each.__name__.lower()}>" if len(inner) > 1 else ""
            yield from key_rows(each, f"{prefix}{name}{listed}{kind}.")


def failsafe_rows() -> Iterator[str]:
    for cause, rule in RULES.items():
        clears = {0: "at once", float("inf"): "never"}.get(rule.clears_after_s, f"after {rule.clears_after_s:g} s")
        yield f"| `{cause.name}` | {rule.meaning} | `{rule.action.name}` | {clears} |"


def setting_rows() -> Iterator[str]:
    for method, ranges in SETTINGS.items():
        if listed := ", ".join("`{}` {:g} ({:g} to {:g})".format(name, *each) for name, each in ranges.items()):
            yield f"| `{method}` | {listed} |"


KEYS = "| Key | Default | Meaning |\n|---|---|---|"
TABLES = {
    "mission keys": "\n".join([KEYS, *key_rows(Mission)]),
    "cloud keys": "\n".join([KEYS, *key_rows(CloudKeys)]),
    "plan keys": "\n".join([KEYS, *key_rows(RouteKeys, "plan."), *key_rows(FenceKeys, "site.fences[].")]),
    "fleet keys": "\n".join([KEYS, *key_rows(FleetFile)]),
    "fault keys": "\n".join([KEYS, *key_rows(Fault, "faults[].")]),
    "route keys": "\n".join([KEYS, *key_rows(RouteRecipe)]),
    "actor keys": "\n".join([KEYS, *key_rows(ActorRecipe)]),
    "settings": "\n".join(["| Method | Settings: default (range) |\n|---|---|", *setting_rows()]),
    "failsafes": "\n".join(["| Cause | When | Action | Clears |\n|---|---|---|---|", *failsafe_rows()]),
}


def refreshed(page: str) -> str:
    block = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
    return block.sub(lambda found: f"{found[1]}{TABLES[found[2]]}\n{found[3]}", page)


if __name__ == "__main__":
    for path in FOLDER.glob("*.md"):
        path.write_text(refreshed(path.read_text()))
