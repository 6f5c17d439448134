"""The faults of Snakemake's own cache, and crashes, on a toy workflow behind ours."""

import os
import shutil
import signal
import stat
import subprocess
from collections import Counter

import pytest
from projects import Project, finish, wait_for

from shortcut_lens.cache.store import Record, Store
from shortcut_lens.cli.main import main

SNAKEFILE = """
import sys
sys.path[:0] = [f"{workflow.basedir}/src", f"{workflow.basedir}/rules"]
from caching import StudyCache, run_script
StudyCache(workflow, "results/provenance")

rule all:
    input: "results/a.txt", "results/b.txt"

rule both:
    output: left="results/left.txt", right="results/right.txt"
    log: "logs/both.log"
    params: size=config.get("size", 1), then=config.get("then", "pass")
    shell: run_script("both")

rule join:
    input: first=rules.both.output.left, second=rules.both.output.right
    output: joined="results/{name}.txt"
    wildcard_constraints: name="a|b"
    log: "logs/{name}.log"
    params: x="x", y="y"
    shell: run_script("join")
"""
START = "from shortcut_lens.job import start_job\njob = start_job()\n"
BOTH = """
job.output.left.write_text("L" * job.params.size)
job.output.right.write_text("R")
exec(job.params.then)
"""
JOIN = """
from helper import GLUE
parts = job.wildcards.name, job.input.first.read_text()[:1], job.input.second.read_text()
job.output.joined.write_text(GLUE.join([*parts, job.params.x, job.params.y]))
"""


@pytest.fixture
def toy(tmp_path):
    project = Project.create(tmp_path / "toy", ("--cores", "1"), parts=["src", "rules", "profiles"])
    (project / "Snakefile").write_text(SNAKEFILE)
    (project / "scripts").mkdir()
    for name, code in {"both": START + BOTH, "join": START + JOIN, "helper": "GLUE = '-'"}.items():
        (project / f"scripts/{name}.py").write_text(code)
    return project


def results(toy):
    return [(toy / f"results/{name}.txt").read_text() for name in "ab"]


def test_wildcards_roles_params_and_imports_are_all_in_the_key(toy):
    toy.run()
    assert results(toy) == ["a-L-R-x-y", "b-L-R-x-y"]
    for path, old, new, expected in [
        (
            "Snakefile",
            "first=rules.both.output.left, second=",
            "second=rules.both.output.left, first=",
            "a-R-L-x-y",
        ),
        ("Snakefile", 'x="x", y="y"', 'x="y", y="x"', "a-R-L-y-x"),
        ("scripts/helper.py", "-", "+", "a+R+L+y+x"),
    ]:
        toy.edit(path, old, new)
        shutil.rmtree(toy / ".snakemake")
        assert toy.run().computed == Counter(join=2)
        assert results(toy)[0] == expected


def test_a_job_whose_output_stays_the_same_reruns_nothing_after_it(toy):
    toy.run()
    assert toy.run("--config", "then=1+1").computed == Counter(both=1)


def test_a_dry_run_changes_nothing_and_promises_no_hit_that_it_cannot_know(toy):
    toy.run()
    planned = toy.run("--dry-run", "--config", "size=2")
    assert planned.planned == {"both", "join"}
    assert "obtained from" not in planned.output
    assert (toy / "results/left.txt").read_text() == "L"


def test_forcing_computes_again(toy):
    toy.run()
    assert toy.run("--forceall").computed == Counter(both=1, join=2)


def test_code_edited_while_a_job_waits_is_not_published_under_the_old_key(toy):
    edit = """then=open('scripts/helper.py', 'w').write('GLUE = chr(43)')"""
    toy.run("--config", edit)
    assert results(toy)[0] == "a+L+R+x+y"
    (toy / "scripts/helper.py").write_text("GLUE = '-'")
    assert toy.run("--config", edit).computed == Counter(join=2)
    assert results(toy)[0] == "a-L-R-x-y"


def test_a_library_upgraded_while_a_job_waits_is_in_its_key(toy):
    (toy / "site/glue-1.dist-info").mkdir(parents=True)
    (toy / "site/glue.py").touch()
    (toy / "site/glue-1.dist-info/METADATA").write_text("Name: glue\nVersion: 1")
    toy.edit("scripts/join.py", "from helper", "import glue\nfrom helper")
    upgrade = "open('site/glue-1.dist-info/METADATA', 'w').write('Name: glue\\nVersion: 2')"
    toy.edit("scripts/both.py", "exec(job.params.then)", upgrade)
    toy.run("results/a.txt", PYTHONPATH=toy / "site")
    assert Record.read(toy / "results/provenance/join/a.json").job["software"]["glue"] == "2"


def test_code_edited_while_a_job_runs_does_not_reach_it(toy):
    late = "open('scripts/helper.py', 'w').write('GLUE = chr(43)')\nfrom helper"
    toy.edit("scripts/join.py", "from helper", late)
    toy.run("results/a.txt")
    assert (toy / "results/a.txt").read_text() == "a-L-R-x-y"


def test_an_input_edited_while_a_job_runs_publishes_nothing(toy):
    toy.edit("scripts/join.py", "from helper", "job.input.second.write_text('?')\nfrom helper")
    assert "changed while it ran" in toy.run("results/a.txt", succeeds=False).output
    assert [entry.record().job["script"] for entry in Store(toy / ".cache").entries()] == ["both"]


def test_a_module_that_the_key_does_not_cover_cannot_be_loaded(toy):
    toy.edit("scripts/join.py", "from helper import GLUE", "GLUE = __import__('helper').GLUE")
    assert "No module named 'helper'" in toy.run(succeeds=False).output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('run_script("join")', '"cat {input} > {output}"', "Rule join needs"),
        ('x="x", y="y"', '"x", "y"', "must name each of its outputs and params"),
        ("first=rules", "rules", "must name each of its inputs"),
    ],
)
def test_a_rule_cannot_go_around_the_cache(toy, old, new, message):
    toy.edit("Snakefile", old, new)
    assert message in toy.run(succeeds=False).output


def test_a_kill_during_a_write_leaves_no_entry(toy):
    store, big = Store(toy / ".cache"), ("--config", "size=200000000")
    process = toy.start(*big)
    wait_for(lambda: any(store.root.glob("unfinished/*/new/left")), process)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, succeeds=False)
    assert all(entry.intact() for entry in store.entries())
    toy.run("--unlock")
    toy.run(*big)
    assert (toy / "results/left.txt").stat().st_size == 200_000_000
    assert results(toy) == ["a-L-R-x-y", "b-L-R-x-y"]
    shutil.rmtree(toy.folder)


@pytest.mark.parametrize("full", [".cache", "logs"])
def test_a_full_disk_gives_a_clear_error_and_no_entry(toy, full):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], check=False).returncode:
        pytest.skip("cannot mount a small file system here")
    (toy / full).mkdir()
    script = (
        f'mount -t tmpfs -o size=1m tmpfs {full} && "$@"; code=$?; find .cache -type f; exit $code'
    )
    outcome = toy.run(
        "--config", "size=3000000", before=[*namespace, "sh", "-c", script, "sh"], succeeds=False
    )
    assert "disk is full" in outcome.output
    assert ".cache/shortcut-lens/entries" not in outcome.output
    assert not (toy / "results/left.txt").exists()


def test_entries_are_private_unless_the_folder_is_a_groups(toy, tmp_path):
    def modes(location):
        return {stat.S_IMODE(path.stat().st_mode) for path in location.rglob("*")}

    toy.run()
    assert modes(toy / ".cache") == {0o700, 0o400}
    assert (toy / "results/a.txt").stat().st_mode & stat.S_IWUSR
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o2770)
    toy.run("--forceall", SNAKEMAKE_OUTPUT_CACHE=shared)
    assert modes(shared) == {0o2770, 0o440}


def test_list_verify_and_prune(toy, capsys, monkeypatch):
    def cache(*arguments):
        return main(["cache", *arguments]), capsys.readouterr().out

    monkeypatch.chdir(toy.folder)
    monkeypatch.delenv("SNAKEMAKE_OUTPUT_CACHE", raising=False)
    assert cache("list")[0] == 1
    toy.run()
    assert "join a" in cache("list")[1]
    (toy.entry_of("results/provenance/both/both.json") / "right").unlink()
    code, output = cache("verify")
    assert (code, output.splitlines()[-1]) == (1, "2 intact, 1 damaged")
    assert "deleted 1 entries" in cache("prune", "--older-than", "1")[1]
    assert "would delete 2 entries" in cache("prune", "--older-than", "0", "--dry-run")[1]
    assert cache("verify") == (0, "2 intact, 0 damaged\n")

    cache("prune", "--older-than", "0")
    assert cache("list")[1].startswith("0 entries")
    assert "Nothing to be done" in toy.run().output
    assert results(toy) == ["a-L-R-x-y", "b-L-R-x-y"]
