"""The whole workflow on a tiny model: what it writes, and what it says."""

import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest
import torch
import yaml
from projects import RUN, Project
from transformers import AutoModelForCausalLM, AutoTokenizer

from shortcut_lens.cli.main import main
from shortcut_lens.errors import InputError
from shortcut_lens.tables import VERSION_KEY, read_table

PUBLIC_COLUMNS = {
    "acac": (
        "run actor_pair frequency purity seed train_size accuracy acac ci_low ci_high "
        "good_effect bad_effect"
    ),
    "patching": "run category via component effect",
    "faithfulness": "run label recovered",
    "detection": "run method aggregation auroc cohens_d",
    "mitigation": "run method acac accuracy",
}


@pytest.fixture
def results(finished_study):
    return finished_study / "results/tiny"


def test_tables_have_the_public_columns_and_a_format_version(results):
    for name, columns in PUBLIC_COLUMNS.items():
        assert set(columns.split()) <= set(read_table(results / f"tables/{name}.parquet").columns)
    assert {pl.read_parquet_metadata(path)[VERSION_KEY] for path in results.rglob("*.parquet")} == {
        "1"
    }


def test_a_table_of_a_newer_format_is_refused(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t", metadata={VERSION_KEY: "99"})
    with pytest.raises(InputError, match="upgrade"):
        read_table(tmp_path / "t")


@torch.no_grad()
def test_acac_is_what_plain_transformers_gives_on_the_checkpoint(results):
    folder = results / f"runs/{RUN}/model"
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    answers = [tokenizer.encode(token)[0] for token in (" A", " B")]
    variants = read_table(results / "data/variants/freeman-sandler_s0.parquet").filter(split="test")

    def accuracy(variant, label):
        texts = variants.filter(variant=variant, label=label)["text"]
        ids = [
            tokenizer(f"{tokenizer.bos_token}{text} LABEL:", return_tensors="pt") for text in texts
        ]
        return (
            100
            * sum(model(**one).logits[0, -1, answers].argmax().item() == label for one in ids)
            / len(ids)
        )

    good, bad = (
        accuracy("original", 0) - accuracy("good", 0),
        accuracy("original", 1) - accuracy("bad", 1),
    )
    found = read_table(results / "tables/acac.parquet")["good_effect", "bad_effect", "acac"].row(0)
    assert found == pytest.approx((good, bad, (good + bad) / 2))


def test_the_report_is_self_contained_and_every_figure_is_an_svg_file(results):
    page = (results / "report.html").read_text()
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', page))
    for name in (
        "figure_3",
        "figure_4",
        "figure_5ab",
        "figure_8",
        "figure_14",
        "table_1",
        "table_5",
        "table_6",
    ):
        assert f'id="{name}"' in page
        assert ElementTree.parse(results / f"figures/{name}.svg").getroot().tag.endswith("svg")


def test_a_study_records_its_configuration_versions_and_keys(results, finished_study):
    assert (
        yaml.safe_load((results / "provenance/config.yaml").read_text())["training"]["epochs"] == 2
    )
    receipt = f"results/tiny/provenance/train/{RUN}.json"
    job = json.loads((finished_study / receipt).read_text())["job"]
    assert job["software"]["torch"] == torch.__version__
    assert set(job["settings"]) == {"prompt", "training", "seed", "precision", "device"}
    assert finished_study.entry_of(receipt).is_dir()


def test_another_device_or_precision_is_another_key(study):
    assert "train" in study.run("--dry-run", SHORTCUT_LENS_DEVICE="cuda").planned
    assert "train" in study.run("--dry-run", "--config", "precision=bfloat16").planned


def test_snakemakes_own_report(study):
    study.run("--report", "own.html")
    assert "figure_4.svg" in (study / "own.html").read_text()


def test_a_bad_configuration_stops_before_any_job(fresh_study, tmp_path):
    project = fresh_study.copy_to(tmp_path / "project")
    outcome = project.run("--config", "purity=1.2", succeeds=False)
    assert "purity: unknown key" in outcome.output
    assert "Traceback" not in outcome.output
    assert not (project / "results").exists()


def test_the_papers_study_plans_from_a_fresh_clone_and_warns_without_a_gpu(tmp_path):
    outcome = Project.create(tmp_path / "clone").run("--profile", "slurm", "--dry-run")
    assert re.search(r"about \d+ days.*profiles/demo", outcome.output)
    assert re.search(r"^train +41$", outcome.output, re.MULTILINE)


def test_the_run_command_works_from_an_empty_folder(tmp_path):
    command = [f"{sys.prefix}/bin/shortcut-lens", "run", "--profile", "demo", "--dry-run"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert "results/demo/report.html" in output


def test_init_writes_editable_copies_that_run_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    main(["init"])
    study = tmp_path / "study.yaml"
    study.write_text(study.read_text().replace("study: paper", "study: mine"))
    main(["init"])
    command = [f"{sys.prefix}/bin/shortcut-lens", "run", "--profile", "slurm", "--dry-run"]
    output = subprocess.check_output([*command, "--configfile", "study.yaml"], text=True)
    assert "results/mine/report.html" in output
    assert (tmp_path / "slurm/config.yaml").exists()


def test_only_the_focus_run_is_mitigated_if_asked(study):
    grid = [{"shortcuts": ["freeman-sandler"], "frequencies": [0.2, 0.05]}]
    study.configure(grid=grid, ablation={"focus_only": True})
    planned = re.findall(r"logs/(\w+)/\S+_f([\d.]+)_", study.run("--dry-run").output)
    assert {job for job in planned if job[0] in ("ablate", "repair", "patch")} == {
        ("ablate", "0.05"),
        ("repair", "0.05"),
        ("patch", "0.05"),
        ("patch", "0.2"),
    }
