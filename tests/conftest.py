import json
import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from helpers import ROOT
from volery_ground.cli import run

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def data():
    """The folder of public benchmark files, which are not part of this repository."""
    folder = ROOT / os.environ.get("VOLERY_DATA", "../shared/data")
    if not folder.is_dir():
        pytest.skip("the Moving AI benchmark files are absent: set VOLERY_DATA to their folder")
    return folder


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `volery` in a scratch folder. Gives the exit status, the output (parsed if JSON) and the errors."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out and "--json" in arguments else out, err

    return invoke
