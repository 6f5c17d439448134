"""The configuration, its grid, and its profiles."""

import pytest
import yaml
from projects import ROOT
from snakemake.utils import update_config

from shortcut_lens.errors import InputError
from shortcut_lens.study import placement
from shortcut_lens.study.config import load_study
from shortcut_lens.study.grid import cpu_hours, list_runs
from shortcut_lens.study.sources import pin


def study(**changes):
    config = yaml.safe_load((ROOT / "workflow_config.yaml").read_text())
    update_config(config, changes)
    return load_study(config)


def block(**changes):
    return {"grid": [{"shortcuts": ["streep-stewart"], "frequencies": [0.01]} | changes]}


def test_the_papers_grid():
    runs = list_runs(study()).values()
    assert len(runs) == 4 * 5 + 4 * 5 + 1
    assert {run.purity for run in runs if run.frequency == 0.001} == {0.5, 0.6, 0.7, 0.8, 0.9, 1}
    assert all("lime" in run.methods for run in runs if run.purity == 1)
    assert len(list_runs(study(seeds=[0, 1, 2]))) == 3 * 41
    assert cpu_hours(study()) > 24 * 7


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("profiles/*/study.yaml")), ids=lambda p: p.parent.name
)
def test_each_profile_is_valid_and_small(path):
    assert 0 < cpu_hours(study(**yaml.safe_load(path.read_text()))) < 24


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"training": {"lr": 1}}, "training.lr: unknown key"),
        ({"seed": 1}, "seed: unknown key"),
        (
            block(purities=[1.2]),
            "grid.0.purities.0: Input should be less than or equal to 1, not 1.2",
        ),
        (block(frequencies=[0.3]), "grid.0.frequencies: 0.3 plants 7500 reviews a class"),
        (block(frequencies=[1e-6]), "grid.0.frequencies: 1e-06 of 25000 reviews is less than one"),
        (block(shortcuts=["nobody"]), "grid.0.shortcuts: nobody"),
        ({"shortcuts": {"rating": {"kind": "stars"}}}, "shortcuts.rating: kind must be one of"),
        ({"shortcuts": {"hanks-cage": {"good": "Cher"}}}, "shortcuts.hanks-cage.good"),
        ({"attribution": {"methods": ["shap"]}}, "attribution.methods.0: must be one of"),
        ({"prompt": {"template": "No slot"}}, "prompt.template"),
        ({"study": "../out"}, "study: "),
        ({"few_shot": {"models": ["a/gpt2", "b/gpt2"]}}, "few_shot.models"),
    ],
)
def test_a_mistake_names_its_key(changes, message):
    with pytest.raises(InputError) as error:
        study(**changes)
    assert message in str(error.value)


def test_a_rate_that_yaml_reads_as_a_string_is_a_number():
    assert study(training=yaml.safe_load("learning_rate: 1e-4")).training.learning_rate == 0.0001


def test_a_branch_is_resolved_to_its_commit(monkeypatch):
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, **__: f"snapshots/{'a' * 40}/config.json"
    )
    assert pin("someone/model@dev", "model") == {"name": "someone/model", "revision": "a" * 40}
    assert pin(f"someone/model@{'b' * 40}", "model")["revision"] == "b" * 40


@pytest.mark.parametrize(
    ("build", "gpu_here", "cluster_gpus", "expected"),
    [
        ("2", True, None, "cuda"),
        ("2", False, None, "cpu"),
        ("2", False, 1, "cuda"),
        ("2", True, 0, "cpu"),
        ("2+cpu", True, 1, "cpu"),
    ],
)
def test_what_auto_means(monkeypatch, build, gpu_here, cluster_gpus, expected):
    monkeypatch.setattr(placement.os, "environ", {})
    monkeypatch.setattr(placement.sys, "platform", "linux")
    monkeypatch.setattr(placement, "version", lambda _: build)
    monkeypatch.setattr(placement, "_has_gpu", lambda: gpu_here)
    assert placement.resolve_device("auto", cluster_gpus) == expected
