"""What commands print. Results go to standard output, and progress to standard error."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

from cyclopts import Parameter, validators
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

Json = Annotated[bool, Parameter(name="--json", help="Print the result as one JSON object.")]
Seed = Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))]
Height = Annotated[float | None, Parameter(validator=validators.Number(gt=0, lte=1e5))]
Count = Annotated[int, Parameter(validator=validators.Number(gte=1, lte=1_000_000))]


def progress_bar() -> Progress:
    label, status = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[status]}"))
    console = Console(stderr=True)
    columns = label, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), status
    return Progress(*columns, console=console, refresh_per_second=5, disable=not console.is_terminal)


def note(text: str) -> None:
    Console(stderr=True, markup=False, highlight=False, soft_wrap=True).print(text)


def show(result: dict[str, Any], rows: Iterable[tuple[str, object]], as_json: bool) -> None:
    """The whole result as JSON, or its main rows for a reader."""
    if as_json:
        print(json.dumps(result, allow_nan=False))
        return
    rows = list(rows)
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"{name:<{width}}  {value}")
