"""Checkpoints that are unsafe, damaged, incomplete or out of reach."""

import json
import shutil

import pytest
import torch
from huggingface_hub import constants

from shortcut_lens.engine.checkpoints import load_checkpoint
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.errors import InputError


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def test_with_no_network_the_error_says_what_to_do(hub_cache):
    with pytest.raises(InputError, match="Check the name and the network"):
        load_checkpoint("some/model")


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_corrupt_download_names_the_folder_to_delete(model_folders, hub_cache, file):
    kept, commit = hub_cache / "models--some--model", "a" * 40
    path = shutil.copytree(model_folders["gpt2"], kept / "snapshots" / commit) / file
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=f"undamaged .* delete {kept}"):
        load_checkpoint("some/model", commit)


@pytest.mark.parametrize("family", ["gpt2", "distilbert"])
def test_a_model_saved_without_its_tokenizer_is_refused(model_folders, tmp_path, family):
    without = shutil.ignore_patterns("*token*", "vocab*", "merges*")
    with pytest.raises(InputError, match="tokenizer"):
        load_checkpoint(shutil.copytree(model_folders[family], tmp_path / "bare", ignore=without))


@pytest.mark.parametrize("new_labels", [None, ["no", "yes"]])
def test_weights_of_another_shape_are_refused(model_folders, tmp_path, new_labels):
    path = shutil.copytree(model_folders["gpt2"], tmp_path / "mixed") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"n_inner": 5}))
    with pytest.raises(InputError, match="lacks weights that fit"):
        load_checkpoint(path.parent, new_labels=new_labels)


def test_pickled_weights_are_never_read(model_folders, gpt2, tmp_path):
    folder = shutil.copytree(model_folders["gpt2"], tmp_path / "pickled")
    (folder / "model.safetensors").unlink()
    torch.save(gpt2.network.model.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        Classifier.load(folder)


def test_a_checkpoints_code_is_never_run(model_folders, tmp_path):
    folder = shutil.copytree(model_folders["gpt2"], tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="Cannot load"):
        Classifier.load(folder)
    assert not (tmp_path / "ran").exists()
