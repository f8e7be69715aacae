"""The options that the `volery fleet` commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

FLEET_FILE = Path("fleet.yaml")
FleetPath = Annotated[Path, Parameter(name="--fleet", help="The fleet file.")]
Drones = Annotated[
    tuple[int, ...], Parameter(name="--drone", help="A drone's id. Give it again for another. By default, all.")
]
