"""Builds Dockerfile.jetson with Docker or Podman, into one compressed file."""

import gzip
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from volery.errors import CheckError, InputError

Engine = Literal["docker", "podman"]
DOCKERFILE = "Dockerfile.jetson"


def find_engine() -> Engine:
    if shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True).returncode:
        return "docker"
    return "podman"


def build_image(engine: Engine, source: Path, target: str, arch: str, arguments: Mapping[str, str], out: Path) -> None:
    if not (source / DOCKERFILE).is_file():
        raise InputError(f"{source}: there is no {DOCKERFILE} here. Give Volery's own folder.")
    if not shutil.which(engine):
        raise InputError("Building needs Docker or Podman. Install one, and check that it runs.")
    tag = f"localhost/volery-build:{target}-{arch}"
    # Only Docker's format of image keeps a health check.
    command = ["docker", "buildx", "build", "--load"] if engine == "docker" else ["podman", "build", "--format=docker"]
    command += [f"--platform=linux/{arch}", f"--target={target}", f"--tag={tag}", f"--file={source / DOCKERFILE}"]
    command += [f"--build-arg={name}={value}" for name, value in arguments.items()]
    if subprocess.run([*command, str(source.resolve())], stdout=sys.__stderr__).returncode:
        raise CheckError("The build failed: see above. Building for another architecture needs a recent QEMU.")
    out.parent.mkdir(parents=True, exist_ok=True)
    partial = out.with_name(f"{out.name}.partial")
    with subprocess.Popen([engine, "save", tag], stdout=subprocess.PIPE) as saving, partial.open("wb") as file:
        assert saving.stdout
        with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:  # so that the same image has the same digest
            shutil.copyfileobj(saving.stdout, packed)
    if saving.returncode:
        partial.unlink()
        raise CheckError(f"{engine} could not save the image: see above.")
    partial.replace(out)
