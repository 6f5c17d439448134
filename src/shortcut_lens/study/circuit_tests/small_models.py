"""Attention-only models as folders of weights, and the two published ones."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from shortcut_lens.circuits.edges.plain import plain_stack
from shortcut_lens.circuits.edges.stack import Stack
from shortcut_lens.errors import InputError

INDUCTION_FILES = {"tokens": "validation_data.pt", "repeats": "mask_repeat_candidates.pkl"}
KEPT_PROMPTS, KEPT_TOKENS = 1000, 300


def save_small_model(
    tensors: Mapping[str, Tensor], config: Mapping[str, Any], folder: Path
) -> None:
    folder.mkdir(parents=True)
    copies = {name: value.detach().contiguous().clone() for name, value in tensors.items()}
    save_file(copies, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))


def load_small_model(
    folder: Path, device: torch.device
) -> tuple[Stack, dict[str, Any], dict[str, Tensor]]:
    """The model, its configuration, and every tensor stored with it."""
    config = json.loads((folder / "config.json").read_bytes())
    tensors = load_file(folder / "model.safetensors", device=str(device))
    return plain_stack(tensors, config["shortformer"]), config, tensors


def fetch_published(name: str, revision: str, folder: Path) -> None:
    """They are published as PyTorch archives only, of which nothing but tensors is read."""
    from huggingface_hub import snapshot_download

    def download(repository: str, at: str | None, *files: str) -> Path:
        try:
            return Path(snapshot_download(repository, revision=at, allow_patterns=list(files)))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot download {repository}; check the network: {error}") from error

    source = download(name, revision, "config.json", "*final.pth", *INDUCTION_FILES.values())
    config = json.loads((source / "config.json").read_bytes())
    stored = torch.load(next(source.glob("*final.pth")), "cpu", weights_only=True)
    tensors = {key: value.float() for key, value in stored.items() if value.is_floating_point()}
    settings = {"shortformer": config.get("shortformer_pos", False)}
    if (source / INDUCTION_FILES["tokens"]).exists():
        tokens, repeats = (
            torch.load(source / file, "cpu", weights_only=True)[:KEPT_PROMPTS]
            for file in INDUCTION_FILES.values()
        )
        tensors["tokens"] = tokens[:, : KEPT_TOKENS + 1].long()
        tensors["repeats"] = repeats[:, :KEPT_TOKENS].bool()
        return save_small_model(tensors, settings, folder)

    from transformers import AutoTokenizer

    files = download(config["tokenizer_name"], None, "*token*.json", "vocab.json", "merges.txt")
    tokenizer = AutoTokenizer.from_pretrained(files, trust_remote_code=False)
    save_small_model(tensors, settings | {"bos": tokenizer.bos_token_id}, folder)
    return tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
