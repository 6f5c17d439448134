"""Choose the device and the precision, and move indices to it."""

import numpy as np
import torch
from numpy.typing import ArrayLike

from shortcut_lens.errors import InputError


def choose_device(device: str = "auto") -> torch.device:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("device: set to cuda, but PyTorch finds no GPU here. Set it to cpu.")
    return torch.device(device)


def choose_precision(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bfloat16 only on GPUs with hardware for it: emulated, it is far slower than float32."""
    if precision == "auto":
        native = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
        return torch.bfloat16 if native else torch.float32
    return {"float32": torch.float32, "bfloat16": torch.bfloat16}[precision]


def upload(values: ArrayLike, device: torch.device) -> torch.Tensor:
    """Without waiting for the GPU, which a copy from ordinary memory would."""
    tensor = torch.from_numpy(np.array(values))
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)
