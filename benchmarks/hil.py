"""The hardware-in-the-loop rows of docs/results.md. The lossy ones need `ip`, `nft` and network namespaces."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir
from pathlib import Path
from threading import Timer
from typing import Any

import yaml
from cyclopts import run

import scenarios
from common import ROOT, print_heading, print_row
from namespaces import Host, isolated, open_hub
from volery.link.keys import KeyFolder, new_key_pair
from volery.link.sockets import Address, Link

VOLERY = [sys.executable, "-m", "volery_ground"]
SWAP, FAULTS = ROOT / "configs/missions/swap.yaml", ROOT / "configs/faults"
LOCAL = {
    "px4": [SWAP, "--serial", 2],
    "ardupilot": [SWAP, "--serial", 2, "--autopilot", "ardupilot"],
    "px4-wind": [SWAP, "--physics", "rotorpy", "--faults", FAULTS / "wind.yaml"],
    "ardupilot-wind": [SWAP, "--physics", "rotorpy", "--faults", FAULTS / "wind.yaml", "--autopilot", "ardupilot"],
    "px4-kill": [SWAP, "--faults", FAULTS / "kill.yaml"],
    "ardupilot-kill": [SWAP, "--faults", FAULTS / "kill.yaml", "--autopilot", "ardupilot"],
    "twelve": ["twelve.yaml"],
}
LOSSY = {"loss-0": 0, "loss-10": 10, "loss-30": 30, "partition": 0}
PARTITION_FROM_S, PARTITION_S = 2, 30

Result = dict[str, Any]


def hil(*arguments: object, on_line: Callable[[str], None] = lambda line: None) -> Result:
    command = [*VOLERY, "hil", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        said = []
        for line in process.stderr:
            said.append(line)
            on_line(line)
        return json.loads(process.stdout.read() or sys.exit("".join(said)))


def write_twelve() -> None:
    starts, goals = map(scenarios.points, scenarios.ring(12, 18, 6))
    mission = yaml.safe_load(SWAP.read_text())
    mission["drones"] = [{"id": place + 1, "start": starts[place], "goal": goals[place]} for place in range(12)]
    Path("twelve.yaml").write_text(yaml.safe_dump(mission))


def assert_strangers_get_nothing(host: Host) -> None:
    """They know each drone's public key and address, but the fleet does not know theirs."""
    Path("strangers.yaml").write_text(Path("fleet.yaml").read_text() + "keys: strangers\n")
    KeyFolder(Path("strangers")).make("ground")
    for key in Path("keys").glob("drone-*.key"):
        Path("strangers", key.name).write_bytes(key.read_bytes())
    with Link("tcp://127.0.0.1:*", new_key_pair(), []) as link:
        link.connect(Address(f"tcp://{host.radio}:7400", KeyFolder(Path("keys")).public(f"drone-{host.number}")))
        order = subprocess.run([*VOLERY, "fleet", "land", "--fleet", "strangers.yaml", "--json"], capture_output=True)
        assert (json.loads(order.stdout)["accepted"], link.receive()) == ([], [])


def fly_lossy(name: str, stack: ExitStack) -> Result:
    """Each drone is an external board in its own namespace. The loss begins once the start is accepted."""
    open_hub()
    hosts = [Host(number, stack) for number in (1, 2, 3, 4)]
    mission = yaml.safe_load(SWAP.read_text()) | {"sim": {"time_limit": 300}}
    drones = [{"id": host.number, "address": host.radio, "connection": f"udpin:{host.wire}:14540"} for host in hosts]
    Path("mission.yaml").write_text(yaml.safe_dump(mission))
    Path("fleet.yaml").write_text(yaml.safe_dump({"mission": "mission.yaml", "drones": drones}))
    subprocess.run([*VOLERY, "fleet", "init"], check=True, capture_output=True)
    for host in hosts:
        command = [*host.inside, *VOLERY, "fly", "fleet.yaml", "--id", str(host.number)]
        stack.callback(stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL)).kill)
    began: dict[str, tuple[float, list[int]]] = {}

    def partition(cut: bool) -> None:
        for host in hosts:  # each is cut off from the one that it flies at, and one more
            host.drop(*[f"ip saddr {other.radio}" for other in hosts if cut and (other.number + host.number) % 2])

    def on_line(line: str) -> None:
        phase = line.split()[-1]
        if phase in began:
            return
        began[phase] = time.monotonic(), [host.sent_bytes for host in hosts]
        if phase == "climbing":
            for host in hosts:
                host.drop(f"numgen random mod 100 < {LOSSY[name]}")
            if name == "loss-0":
                assert_strangers_get_nothing(hosts[0])
        elif phase == "flying" and name == "partition":
            Timer(PARTITION_FROM_S, partition, [True]).start()
            Timer(PARTITION_FROM_S + PARTITION_S, partition, [False]).start()

    boards = [f"--board={host.number}=udpout:{host.wire}:14540" for host in hosts]
    result = hil("mission.yaml", "--fleet", "fleet.yaml", *boards, on_line=on_line)
    (began_s, before) = began["climbing"]
    sent = max(host.sent_bytes - earlier for host, earlier in zip(hosts, before, strict=True))
    return result | {"on_the_air": sent / (time.monotonic() - began_s)}


def report(name: str, result: Result) -> bool:
    drones = result["by_drone"].values()
    ages = [max(1e3 * drone["packet_age_s"][index] for drone in drones if drone["packet_age_s"]) for index in (0, 1)]
    sent = f"{max(drone['bytes_a_second'] for drone in drones) / 1e3:.1f}"
    print_row(
        name,
        f"{result['landed']} of {result['drones'] - result['excused']}",
        result["breaches"],
        f"{result['min_separation_m']:.2f}",
        f"{result['flight_s']:.0f}",
        "{:,.0f} ({:,.0f})".format(*ages),
        sent + (f" ({result['on_the_air'] / 1e3:.1f})" if "on_the_air" in result else ""),
        *result["failures"].items(),
    )
    return result["passed"]


def main(*names: str, inside: bool = False) -> None:
    """Give rows' names to fly only those."""
    if LOSSY.keys() & (names or LOSSY) and not all(map(shutil.which, ("ip", "nft"))):
        sys.exit("The lossy rows need `ip` and `nft`. Install iproute2 and nftables, or name the other rows.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
        if inside:
            sys.exit(not report(names[0], fly_lossy(names[0], stack)))
        write_twelve()
        print_heading("Flight", "Landed", "Breaches", "Closest (m)", "Time (s)", "Age, ms: median (p99)", "kB/s sent")
        passed = [
            report(name, hil(*LOCAL[name]))
            if name in LOCAL
            else not subprocess.run(isolated(ROOT / "benchmarks/hil.py", name, "--inside")).returncode
            for name in names or (*LOCAL, *LOSSY)
        ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    run(main)
