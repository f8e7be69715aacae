"""`volery export`"""

from pathlib import Path

from volery_exporter.export import export_bundle
from volery_ground.terminal import Json, show


def export(checkpoint: Path, /, *, out: Path | None = None, json: Json = False) -> None:
    """Write a bundle, if ONNX Runtime computes what PyTorch does.

    Parameters
    ----------
    checkpoint
        The folder that `volery train` wrote.
    out
        The bundle's folder. By default, bundle/ beside the checkpoint.
    """
    out = out or (checkpoint if checkpoint.is_dir() else checkpoint.parent) / "bundle"
    manifest = export_bundle(checkpoint, out)
    error = max(training["export_error"] for training in (manifest.training, manifest.actor_training) if training)
    size = sum(file.stat().st_size for file in out.iterdir())
    rows = [
        ("Checked", f"{' and '.join(manifest.graphs)}, within {error:.1e} of PyTorch"),
        ("Bundle", f"{out} ({size // 1000} kB)"),
    ]
    show({"bundle": str(out), "bytes": size, "max_error": error}, rows, json)
