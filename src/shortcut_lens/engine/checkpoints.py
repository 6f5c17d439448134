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
    folder = Path(source).expanduser()
    remedy = "It needs config.json, a tokenizer and undamaged safetensors weights."
    if not folder.is_dir():
        # Only ever from a folder: given a hub name without safetensors, transformers would ask a
        # web service to convert the weights.
        folder = _download(str(source), revision)
        remedy += f" To download it again, delete {folder.parents[1]}."
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model, report = _model_class(source, config, new_labels).from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"Cannot load the model {source}: {cause}. {remedy}") from error
    # transformers puts random weights and an empty vocabulary in place of those that it lacks.
    body = f"{model.base_model_prefix}."
    missing = [
        key
        for key in [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
        if not new_labels or (key.startswith(body) and "pooler" not in key)
    ]
    if missing:
        raise InputError(
            f"The model {source} lacks weights that fit its config.json, among them {min(missing)}."
        )
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise InputError(
            f"The model {source} has no tokenizer. Add it with tokenizer.save_pretrained(folder)."
        )
    return model, tokenizer


def _download(name: str, revision: str | None) -> Path:
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=FILES))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model {name}: it is neither a folder here nor a model that the "
            f"Hugging Face hub gives us ({type(error).__name__}). Check the name and the network, "
            "or download it elsewhere and give its folder."
        ) from error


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
