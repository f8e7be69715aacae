"""Run inside a network namespace of its own: starts a head and a worker node, and runs `volery` commands on them."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

ADDRESS = "127.0.0.1:6379"
NODE = ["--node-ip-address=127.0.0.1", "--num-cpus=1", "--object-store-memory=200000000", "--disable-usage-stats"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    ray = str(Path(sys.executable).with_name("ray"))
    os.environ |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    run("ip", "link", "set", "lo", "up")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short, since it holds Unix sockets
        run(ray, "start", "--head", "--include-dashboard=false", f"--temp-dir={folder}", *NODE)
        run(ray, "start", f"--address={ADDRESS}", *NODE)
        volery = [sys.executable, "-m", "volery_ground"]
        results = [
            json.loads(run(*volery, *command, "--ray", ADDRESS, "--json")) for command in json.loads(sys.argv[1])
        ]

        from volery_sim.workers import Workers

        def node_of(job):
            import ray

            return ray.get_runtime_context().get_node_id()

        with Workers(ray=ADDRESS) as workers:
            print(json.dumps([*results, len(set(workers.map(node_of, range(8))))]))
