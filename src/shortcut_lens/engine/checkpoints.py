"""Read Hugging Face checkpoints without running their code or unpickling anything."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from shortcut_lens.errors import InputError

FILES = [
    "config.json",
    "model*.safetensors*",
    "*token*.json",
    "tokenizer.model",
    "vocab.*",
    "merges.txt",
]


def load_checkpoint(source: str | Path, revision: str | None = None) -> tuple[Any, Any]:
    """The language model, in float32, and its tokenizer, from a hub name or a folder."""
    logging.disable_progress_bar()
    try:
        # Only ever from a folder: given a hub name without safetensors, transformers would ask a
        # web service to convert the weights.
        folder = Path(source).expanduser()
        if not folder.is_dir():
            folder = Path(snapshot_download(str(source), revision=revision, allow_patterns=FILES))
        model, report = AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            trust_remote_code=False,
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the model {source}: {str(error).splitlines()[0]} It must be a hub name "
            "or a folder with config.json, a tokenizer and undamaged safetensors weights."
        ) from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"The model {source} lacks weights, among them {missing[0]}.")
    return model, tokenizer
