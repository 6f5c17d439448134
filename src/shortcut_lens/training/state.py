"""Save and restore a training run, so that a killed job goes on where it was."""

import json
import os
import time
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor


class TrainingState:
    """The trained parameters, the optimizer's moments and the losses so far, in one file."""

    def __init__(self, path: Path, seconds_between_saves: float = 300) -> None:
        self.path, self.seconds_between_saves = path, seconds_between_saves
        self.saved_at = time.monotonic()

    def due(self) -> bool:
        return time.monotonic() - self.saved_at >= self.seconds_between_saves

    def save(
        self, parameters: list[Tensor], optimizer: torch.optim.Optimizer, losses: list[float]
    ) -> None:
        tensors = {f"{index}.value": value.detach() for index, value in enumerate(parameters)}
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{index}.{name}": moment for name, moment in moments.items()}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = self.path.with_suffix(f".{os.getpid()}")
        save_file(tensors, unfinished, metadata={"losses": json.dumps(losses)})
        with unfinished.open("rb") as file:
            os.fsync(file.fileno())
        unfinished.replace(self.path)
        self.saved_at = time.monotonic()

    def restore(self, parameters: list[Tensor], optimizer: torch.optim.Optimizer) -> list[float]:
        """The losses of the updates already made: none, if no whole state was saved."""
        try:
            with safe_open(self.path, "pt") as file:
                losses = json.loads(file.metadata()["losses"])
            tensors = load_file(self.path)
        except (FileNotFoundError, SafetensorError):
            return []
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            index, name = key.split(".")
            if name == "value":
                parameters[int(index)].data.copy_(tensor)
            else:
                moments.setdefault(int(index), {})[name] = tensor.clone()
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
        return losses
