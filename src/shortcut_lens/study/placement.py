"""Decide between CPU and GPU without importing PyTorch, which takes seconds."""

import os
import shutil
import subprocess
import sys
from importlib.metadata import version

DEVICE_VARIABLE = "SHORTCUT_LENS_DEVICE"


def resolve_device(setting: str, cluster_gpus: int | None) -> str:
    """`cluster_gpus` is what a cluster job would get, or None when jobs run here.

    The answer is left in the environment, so that every cluster job works from the same one.
    """
    if setting != "auto":
        return setting
    if DEVICE_VARIABLE not in os.environ:
        can_use = sys.platform == "linux" and not version("torch").endswith("+cpu")
        available = can_use and (_has_gpu() if cluster_gpus is None else cluster_gpus > 0)
        os.environ[DEVICE_VARIABLE] = "cuda" if available else "cpu"
    return os.environ[DEVICE_VARIABLE]


def _has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False)
    return listing.stdout.startswith(b"GPU")
