"""Read Hugging Face checkpoints without running their code or unpickling anything."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.utils import logging

from shortcut_lens.engine.families import FAMILIES
from shortcut_lens.errors import InputError

FILES = [
    "config.json",
    "model*.safetensors*",
    "*token*",
    "sp*.model",
    "sentencepiece*",
    "vocab.*",
    "merges.txt",
]


def load_checkpoint(
    source: str | Path, revision: str | None = None, new_labels: Sequence[str] | None = None
) -> tuple[Any, Any]:
    """A sequence classifier or a language model, in float32, and its tokenizer.

    With `new_labels`, it is a sequence classifier for those, whose head may be yet untrained.
    """
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        # Only ever from a folder: given a hub name without safetensors, transformers would ask a
        # web service to convert the weights.
        folder = Path(source).expanduser()
        if not folder.is_dir():
            folder = Path(snapshot_download(str(source), revision=revision, allow_patterns=FILES))
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model, report = _model_class(source, config, new_labels).from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=bool(new_labels),
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the model {source}: {str(error).splitlines()[0]} It must be a hub name "
            "or a folder with config.json, a tokenizer and undamaged safetensors weights."
        ) from error
    body = f"{model.base_model_prefix}."
    missing = [
        key
        for key in report["missing_keys"]
        if not new_labels or (key.startswith(body) and "pooler" not in key)
    ]
    if missing:
        raise InputError(f"The model {source} lacks weights, among them {min(missing)}.")
    return model, tokenizer


def has_head(model: Any) -> bool:
    return type(model).__name__.endswith("ForSequenceClassification")


def _model_class(source: str | Path, config: Any, new_labels: Sequence[str] | None) -> Any:
    """Also sets the configuration up for new labels."""
    if new_labels:
        config.id2label = dict(enumerate(new_labels))
        config.label2id = {label: index for index, label in enumerate(new_labels)}
        config.problem_type = None
        return AutoModelForSequenceClassification
    architecture = (config.architectures or [""])[0]
    if architecture.endswith("ForSequenceClassification"):
        if config.num_labels < 2 or config.problem_type not in (
            None,
            "single_label_classification",
        ):
            raise InputError(f"{source} must choose one of two or more classes; it scores or tags.")
        return AutoModelForSequenceClassification
    family = FAMILIES.get(config.model_type)
    if (family and family.encoder) or architecture.endswith("ForMaskedLM"):
        raise InputError(f"{source} is not a classifier yet. Fit one with `shortcut-lens train`.")
    return AutoModelForCausalLM
