"""The tiny study through `snakemake --profile slurm`, on a real SLURM."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from projects import RUN

from shortcut_lens.cache.digests import Digests

HERE = Path(__file__).parent / "cluster"
MODEL_RULES = {
    "train",
    "score",
    "patch",
    "trace_circuit",
    "ablate",
    "repair",
    "attribute",
    "delete_tokens",
    "check_engine",
}
FAIL_ONCE = """job = start_job()
if not (job.scratch / "failed").exists():
    (job.scratch / "failed").touch()
    raise SystemExit(1)
"""
CAN_RUN = os.geteuid() == 0 and shutil.which("sbatch")


@pytest.mark.skipif(
    not CAN_RUN and "REQUIRE_SLURM" not in os.environ, reason="needs root and slurm-wlm"
)
def test_a_cancelled_and_a_failed_job_are_retried_and_give_the_local_tables(
    fresh_study, tmp_path, request
):
    project = fresh_study.copy_to(tmp_path / "project")
    project.edit("scripts/score.py", "job = start_job()\n", FAIL_ONCE)
    project.edit("slurm/config.yaml", "# gpu_partition", "gpu_partition")
    project.edit("slurm/config.yaml", "# gpu_type: a100", "gpu_type: standin")
    project.options = ("--profile", "slurm", "--configfile", "tiny.yaml", "--max-threads", "1")
    polling = [
        "--slurm-init-seconds-before-status-checks",
        "1",
        "--seconds-between-status-checks",
        "2",
    ]
    project.run(*polling, before=[HERE / "one_node_slurm.sh", sys.executable, HERE / "scenario.py"])

    local = request.getfixturevalue("finished_study")
    for results in ("first_results", "results"):
        for path in ("tables", f"runs/{RUN}/model"):
            assert Digests().of(project / f"{results}/tiny/{path}") == Digests().of(
                local / f"results/tiny/{path}"
            )

    submitted = json.loads((project / "cluster.json").read_text())
    assert submitted["second"] == []
    by_rule = {}
    for job in submitted["first"]:
        by_rule.setdefault(job["comment"].removeprefix("rule_").split("_wildcards")[0], []).append(
            job
        )
    assert set(by_rule) == MODEL_RULES | {"tag_names"}
    for rule, (job, *_) in by_rule.items():
        assert (
            ("gpu:standin:1" in job["gpus"]) == (job["partition"] == "gpu") == (rule in MODEL_RULES)
        )
    attempts = {
        rule: [(job["state"], job["memory"], job["time"]) for job in by_rule[rule]]
        for rule in by_rule
    }
    assert attempts["train"] == [
        ("CANCELLED", "8000M", "1:00:00"),
        ("COMPLETED", "16000M", "2:00:00"),
    ]
    assert attempts["score"] == [("FAILED", "6000M", "30:00"), ("COMPLETED", "12000M", "1:00:00")]
