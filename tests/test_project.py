"""The docs against the product, and the tree against its design."""

import ast
import re
import runpy

import polars as pl
import pytest
import tiny
from projects import ROOT

from shortcut_lens.tables import read_table

LEVELS = [
    ["errors", "settings", "progress", "tables", "job", "outputs"],
    ["data", "stats", "cache"],
    ["engine", "report"],
    ["training", "circuits", "attribution", "reference"],
    ["audit"],
    ["repair"],
    ["study", "api"],
    ["cli"],
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}


def test_imports_run_one_way_and_the_library_knows_nothing_of_snakemake():
    package = ROOT / "src/shortcut_lens"
    for path in package.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [
            alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
        ]
        assert path.name != "__init__.py" or not imported, path
        own = path.relative_to(package).parts[0].removesuffix(".py")
        for top, part, *_ in (f"{name}.".split(".") for name in imported):
            assert not top.startswith("snakemake"), path
            if top == "shortcut_lens" and part not in (own, "errors"):
                assert LEVEL[part] < LEVEL[own], f"{path} imports {part}"


def test_the_configuration_page_is_current():
    page = runpy.run_path(str(ROOT / "docs/generate.py"))["page"]()
    assert page == (ROOT / "docs/configuration.md").read_text(), "run `make docs`"


@pytest.mark.parametrize(("page", "written"), [("python", "tuned"), ("auditing", "repaired")])
def test_the_python_snippets_run(model_folders, tmp_path, monkeypatch, page, written):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame(tiny.reviews(24)).write_csv("reviews.csv")
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)
    exec("\n".join(snippets), {"folder": model_folders["gpt2"], "file": "reviews.csv"})
    assert (tmp_path / written / "model.safetensors").exists()


def test_the_tables_page_lists_every_table_and_column(finished_study):
    page = (ROOT / "docs/tables.md").read_text()
    for path in (finished_study / "results/tiny/tables").iterdir():
        listed = re.search(rf"^\| `{path.stem}` \|(.*)", page, re.MULTILINE)[1]
        columns = [
            c for c in read_table(path).columns if not re.search(r"(^|_)(ci_low|ci_high|n)$", c)
        ]
        assert columns in ([], re.findall(r"`(\w+)`", listed)), path.stem


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
