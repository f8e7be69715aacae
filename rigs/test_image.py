"""`make image-test`: Dockerfile.jetson, for arm64 under emulation and for this machine."""

import json
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from volery_ground.hil.drones import free_ports
from workshop import NATIVE, ROOT, VOLERY, build, engine_environment, podman

LOCKED = "--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", "--security-opt=no-new-privileges"


def inside(architecture, *arguments, options=("--network=none",)):
    image = f"localhost/volery-build:cpu-{architecture}"
    return podman(architecture, "run", "--rm", *LOCKED, *options, image, *arguments, stdout=subprocess.PIPE)


@pytest.fixture(scope="module", params=dict.fromkeys([NATIVE, "arm64"]))
def architecture(request):
    size = build(request.param).stat().st_size
    print(f"\nThe {request.param} image is {size / 1e6:.0f} MB, compressed.")
    assert size <= 250e6
    return request.param


def test_it_passes_its_self_test_and_compiles_nothing(architecture):
    done = inside(architecture, "selftest", "--json")
    print(done.stdout)
    assert (done.returncode, json.loads(done.stdout)["compiled"]) == (0, 0)


def test_it_flies_a_simulated_mission(architecture):
    mounted = "--network=none", f"--volume={ROOT}/configs/missions:/missions:ro"
    result = json.loads(inside(architecture, "sim", "/missions/swap.yaml", "--json", options=mounted).stdout)
    assert (result["arrived"], result["breaches"]) == (4, 0)


def test_it_is_not_root_cannot_write_and_has_no_torch_compiler_or_key(architecture):
    script = """uname -m; id -u; echo $ORT_DISABLE_TELEMETRY; touch /opt/volery/x 2> /dev/null && echo written
        exec 2> /dev/null
        find / -xdev \\( -name torch -o -name 'cc1*' -o -name gcc -type f -o -name clang -o -name '*.key_secret' \\)"""
    said = inside(architecture, "-c", script, options=("--network=none", "--entrypoint=sh")).stdout
    assert said.split() == [{"arm64": "aarch64", "amd64": "x86_64"}[architecture], "10001", "1"]


def test_it_does_not_start_without_the_provider_that_it_insists_on(architecture):
    assert (
        inside(architecture, "selftest", options=("--network=none", "--env=VOLERY_PROVIDER=tensorrt")).returncode == 2
    )


def test_it_flies_as_a_drone_in_volery_hil_and_is_healthy(tmp_path, monkeypatch):
    build(NATIVE)
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        ports = dict(enumerate(free_ports(4, stack), 1))
        drones = [
            {"id": each, "address": f"127.0.0.1:{port}", "connection": f"udpin:127.0.0.1:{port}"}
            for each, port in ports.items()
        ]
        Path("mission.yaml").write_bytes((ROOT / "configs/missions/swap.yaml").read_bytes())
        Path("fleet.yaml").write_text(yaml.safe_dump({"mission": "mission.yaml", "drones": drones}))
        Path("logs").mkdir()
        subprocess.run([*VOLERY, "fleet", "init"], check=True)
        subprocess.run(["chown", "-R", "10001", tmp_path], check=True)
        options = (
            "--network=host",
            f"--volume={tmp_path}:/fleet",
            "--tmpfs=/run/volery:mode=1777",
            "--name=drone",
            "--detach",
        )
        stack.callback(podman, NATIVE, "rm", "--force", "drone")
        assert inside(NATIVE, "fly", "/fleet/fleet.yaml", "--id", 1, options=options).returncode == 0
        hil = [
            *VOLERY,
            "hil",
            "mission.yaml",
            "--fleet",
            "fleet.yaml",
            f"--board=1=udpout:127.0.0.1:{ports[1]}",
            "--json",
        ]
        result = json.loads(subprocess.run(hil, stdout=subprocess.PIPE, env=engine_environment(NATIVE)).stdout)
        assert (result["passed"], result["landed"]) == (True, 4), result["failures"]
        assert podman(NATIVE, "healthcheck", "run", "drone").returncode == 0
        replayed = inside(
            NATIVE,
            "replay",
            "/logs/drone-1-0001.mcap",
            options=("--network=none", f"--volume={tmp_path}/logs:/logs:ro"),
        )
        assert replayed.returncode == 0
        podman(NATIVE, "exec", "drone", "sh", "-c", "echo 0 idle free none > /tmp/pulse")
        assert podman(NATIVE, "exec", "--env=VOLERY_RUN=/tmp", "drone", "sh", "/opt/agent.sh", "alive").returncode == 1
