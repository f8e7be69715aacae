import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, head_on
from volery_trainer.checkpoint import load_checkpoint

# Its own network, so that Ray can reach nothing; its own processes, so that all of them end with the first.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
RECIPE = "updates: 8\nparallel_worlds: 4\nbatch: 4\ntest_maps: 2\nhidden: 8\nencounters: 50"


def test_two_ray_nodes_share_a_campaign_and_a_sweep_and_get_what_local_cores_do(cli):
    if not (shutil.which("unshare") and shutil.which("ip")) or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("this needs `unshare`, `ip`, and the right to make a network namespace")
    Path("mission.yaml").write_text(head_on().model_dump_json())
    Path("recipe.yaml").write_text(RECIPE)
    commands = [["evaluate", "mission.yaml", "--runs", "4"], ["sweep", "recipe.yaml", "--seeds", "2"]]
    rig = [*ISOLATED, sys.executable, ROOT / "tests/two_ray_nodes.py", json.dumps(commands)]
    campaign, sweep, nodes = json.loads(subprocess.check_output(rig, timeout=300))
    assert nodes == 2
    assert campaign == cli(*commands[0], "--workers", 1, "--json")[1]
    assert sweep["histories"] == cli(*commands[1], "--workers", 1, "--out", "local", "--json")[1]["histories"]
    assert [load_checkpoint(Path(run))["updates"] for run in sweep["runs"]] == [8, 8]


def test_an_address_where_nothing_listens_is_refused_at_once(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unused.getsockname())
        status, _, err = cli("evaluate", ROOT / "configs/missions/field.yaml", "--ray", address)
    assert (status, "nothing answers" in err) == (2, True)
