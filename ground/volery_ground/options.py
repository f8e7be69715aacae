"""Options that several commands share."""

import math
from typing import Annotated

from cyclopts import Parameter, validators

from volery.errors import InputError

WorkerCount = Annotated[
    int | None,
    Parameter(validator=validators.Number(gte=1, lte=1024), help="Processes to use. By default, one for each core."),
]
Ray = Annotated[str | None, Parameter(help="The HOST:PORT of a running Ray cluster, which then does the work.")]
Device = Annotated[str, Parameter(help="Where the networks learn: cpu, cuda, or a GPU's number as in cuda:1.")]
Settings = Annotated[
    tuple[str, ...], Parameter(name="--set", help="A setting of the method, as NAME=NUMBER. Give it again for another.")
]


def parse_settings(texts: tuple[str, ...]) -> dict[str, float]:
    settings: dict[str, float] = {}
    for text in texts:
        name, _, number = (part.strip().lower() for part in text.partition("="))
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"--set {text}: expected NAME=NUMBER with a point for decimals, such as speed=0.8.")
        if name in settings:
            raise InputError(f"--set {text}: `{name}` is given twice. Keep one.")
        settings[name] = value
    return settings


def as_options(settings: dict[str, float]) -> list[str]:
    return [word for name, value in settings.items() for word in ("--set", f"{name}={value!r}")]
