"""What the rigs build with, all kept in a cache: Debian roots, QEMU, and a store of images. They need root."""

import os
import ssl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = Path.home() / ".cache" / "volery" / "rigs"
VOLERY = [sys.executable, "-m", "volery_ground"]
NATIVE = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
# What lets Podman run where it cannot raise limits and has no systemd, as inside another container.
ENGINE_SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
default_sysctls = []
pids_limit = 0
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
"""


def debian(name, suite, *options):
    """A root, as a tar file."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    if not (path := FOLDER / f"{name}.tar").exists():
        partial = path.with_suffix(".partial.tar")
        subprocess.run([*emulation(name), "mmdebstrap", "--mode=root", *options, suite, partial], check=True)
        partial.rename(path)
    return path


def emulation(architecture):
    """What to put before a command that runs programs of this architecture."""
    if not architecture.endswith("arm64") or NATIVE == "arm64":
        return []
    if not (qemu := FOLDER / "usr/bin/qemu-aarch64").exists():  # Debian 12's own crashes in ONNX Runtime
        packed = debian("qemu", "trixie", "--variant=extract", "--include=qemu-user")
        subprocess.run(["tar", "-xf", packed, "-C", FOLDER, "./usr/bin/qemu-aarch64"], check=True)
    return [sys.executable, ROOT / "rigs/emulate.py", qemu]


def engine_environment(architecture):
    store = FOLDER / f"store-{architecture}"
    store.mkdir(parents=True, exist_ok=True)
    (store / "containers.conf").write_text(f'{ENGINE_SETTINGS}tmp_dir = "{store}/tmp"\n')
    (store / "storage.conf").write_text(
        f'[storage]\ndriver = "overlay"\ngraphroot = "{store}/graph"\nrunroot = "{store}/run"\n'
    )
    settings = {"CONTAINERS_CONF": f"{store}/containers.conf", "CONTAINERS_STORAGE_CONF": f"{store}/storage.conf"}
    return os.environ | settings | {"BUILDAH_ISOLATION": "chroot"}


def podman(architecture, *arguments, **options):
    command = [*emulation(architecture), "podman", *map(str, arguments)]
    return subprocess.run(command, env=engine_environment(architecture), text=True, **options)


def base_image(architecture):
    """Stands in for Debian's image, so that no registry is needed. Its pip trusts what this machine does."""
    name, trusted = f"localhost/debian-{architecture}", ssl.get_default_verify_paths().cafile
    if podman(architecture, "image", "exists", name).returncode:
        hooks = ['--customize-hook=mkdir -p "$1/etc/pip"', f"--customize-hook=upload {trusted} /etc/pip/trusted.crt"]
        hooks.append("--customize-hook=printf '[global]\\ncert = /etc/pip/trusted.crt\\n' > \"$1/etc/pip.conf\"")
        slim = [f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "man", "locale", "info")]
        options = "--variant=apt", f"--architectures={architecture}", "--skip=check/qemu", *slim, *hooks
        root = debian(f"base-{architecture}", "bookworm", *options)
        podman(architecture, "import", f"--arch={architecture}", root, name, check=True)
    return name


def build(architecture):
    """The image's archive, made by `volery fleet build`. Its layers are kept, so only what has changed is built."""
    archive = FOLDER / f"image-{architecture}.tar.gz"
    options = "--engine", "podman", "--arch", architecture, "--base", base_image(architecture), "--out", archive
    command = [*emulation(architecture), *VOLERY, "fleet", "build", ROOT, *options]
    subprocess.run(command, env=engine_environment(architecture), check=True)
    return archive


def board_root():
    packages = "systemd,systemd-sysv,dbus,openssh-server,podman,runc,sudo"
    return debian("board", "bookworm", "--variant=minbase", f"--include={packages}")


if __name__ == "__main__":  # what the fleet's rig needs from the network, which it cannot reach itself
    board_root()
    build(NATIVE)
