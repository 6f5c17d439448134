"""What a key notices, and what it overlooks on purpose."""

import os
from importlib.metadata import version

import pytest
from projects import ROOT

from shortcut_lens.cache import digests
from shortcut_lens.cache.code import collect_code
from shortcut_lens.cache.digests import Digests
from shortcut_lens.cache.libraries import library_versions
from shortcut_lens.errors import InputError

PACKAGE = ROOT / "src/shortcut_lens"
FILES = {
    "scripts/job.py": "import numpy.linalg, json\nfrom lib.a import f\n",
    "lib/__init__.py": "",
    "lib/a.py": "def f():\n    from . import b\n    return 'words.txt', 'pages'\n",
    "lib/b.py": "X = 1\n",
    "lib/unused.py": "Y = 1\n",
    "lib/words.txt": "one",
    "lib/pages/one.html": "",
}


@pytest.fixture
def collect(tmp_path):
    def write_and_collect(**changes):
        for name, text in (FILES | changes).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return collect_code(tmp_path / "scripts/job.py", tmp_path / "lib")

    return write_and_collect


def test_imports_are_followed_into_functions_packages_and_data(collect):
    code = collect()
    assert set(code.files) == {
        "job.py",
        "lib/__init__.py",
        "lib/a.py",
        "lib/b.py",
        "lib/words.txt",
        "lib/pages/one.html",
    }
    assert code.libraries == {"numpy"}


@pytest.mark.parametrize(
    ("name", "text", "noticed"),
    [
        ("lib/b.py", '"""Words."""\n\nX = (\n    1  # one\n)\n"""More."""\n', False),
        ("lib/unused.py", "Y = 2", False),
        ("lib/pages/.one.html.swp", "", False),
        ("lib/pages/two.html", "", True),
        ("lib/b.py", "X = 1.0", True),
        ("lib/__init__.py", "Z = 1", True),
        ("lib/words.txt", "two", True),
    ],
)
def test_only_edits_that_can_matter_are_noticed(collect, name, text, noticed):
    assert (collect().digests != collect(**{name: text}).digests) == noticed


def test_a_syntax_error_names_its_file(collect):
    with pytest.raises(InputError, match=r"lib/b\.py, line 1"):
        collect(**{"lib/b.py": "X = = 1"})


def test_versions_reach_the_libraries_behind_a_library():
    versions = library_versions(["transformers", "yaml", "PIL"])
    assert {
        name: version(name) for name in ("tokenizers", "pyyaml", "pillow")
    }.items() <= versions.items()
    assert "matplotlib" not in versions


def test_a_remembered_digest_is_dropped_when_the_file_changes_under_its_old_time(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(digests, "SETTLED_NS", -1)
    path, remembering = tmp_path / "file", Digests(tmp_path / "memo")
    path.write_text("one")
    before, status = remembering.of(path), path.stat()
    remembering.save()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_text("two")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != Digests(tmp_path / "memo").of(path) == Digests().of(path)


@pytest.mark.parametrize(
    "script", ["figures", "report", "tabulate_runs", "tabulate_scores", "plant"]
)
def test_light_jobs_never_import_torch(script):
    assert "torch" not in collect_code(ROOT / f"scripts/{script}.py", PACKAGE).libraries


def test_tagging_needs_only_what_its_own_environment_has():
    libraries = collect_code(ROOT / "scripts/tag_names.py", PACKAGE).libraries
    assert libraries == {"spacy", "gender_guesser", "polars"}
