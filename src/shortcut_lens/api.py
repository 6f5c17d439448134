"""What the commands do, for Python. Results display themselves in a notebook.

A `model` is a hub name, a folder or a loaded `Classifier`. `data` is a file, a hub dataset, a
Polars frame, or what `inspect` returned. PyTorch is imported only once the cheap checks pass.
"""

import copy
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from shortcut_lens.audit.settings import AuditSettings
from shortcut_lens.data.dataset import Dataset, read_dataset
from shortcut_lens.data.edits import PAIR
from shortcut_lens.data.examples import Examples, make_examples
from shortcut_lens.data.features import FeatureTable, read_features
from shortcut_lens.errors import InputError
from shortcut_lens.outputs import check_free, writing_to
from shortcut_lens.repair.settings import RepairSettings
from shortcut_lens.report.user_pages import audit_page, explanations_page, repair_page
from shortcut_lens.settings import validated
from shortcut_lens.tables import write_table
from shortcut_lens.training.settings import DEFAULT_BASE, IdentifySettings, settle

if TYPE_CHECKING:
    from shortcut_lens.engine.classifier import Classifier
    from shortcut_lens.training import fit

Model: TypeAlias = "str | Path | Classifier"
Data = str | Path | pl.DataFrame | Dataset

inspect = read_dataset
features = read_features


class Explanations(list[dict[str, Any]]):
    """One record a text, as `explain --json` prints them."""

    def _repr_html_(self) -> str:
        return explanations_page(self)


@dataclass(frozen=True)
class _Reported:
    page: str

    def __repr__(self) -> str:
        return "\n".join(
            repr(value) for value in vars(self).values() if isinstance(value, pl.DataFrame)
        )

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.page)}" width="100%" height="700"></iframe>'
        )


@dataclass(frozen=True, repr=False)
class Audit(_Reported):
    findings: pl.DataFrame
    """Every cue that was tested, strongest first."""

    @property
    def shortcuts(self) -> list[str]:
        return self.findings.filter("flagged")["cue"].to_list()


@dataclass(frozen=True, repr=False)
class Repair(_Reported):
    classifier: "Classifier"
    comparison: pl.DataFrame


@dataclass(frozen=True)
class Training:
    classifier: "fit.Model" = field(repr=False)
    objective: str
    held_out: pl.DataFrame
    """Accuracy on the rows kept out: overall, then by class and each shortcut's value."""


def explain(
    model: Model, texts: str | Sequence[str | tuple[str, str]], method: str | None = None
) -> Explanations:
    """Each token's part in the predicted class's lead. The default method is `hta` if it can be."""
    from shortcut_lens.attribution.explain import explain as attribute

    classifier = _load(model)
    joined = [
        text if isinstance(text, str) else PAIR.join(text)
        for text in ([texts] if isinstance(texts, str) else texts)
    ]
    method = method or ("hta" if classifier.transparent else "occlusion")
    records = Explanations()
    for found in attribute(classifier, joined, method):
        text = found.encoded.text.replace(PAIR, "\n")
        tokens = [
            {"text": text[start:end], "start": start, "end": end, "score": score}
            for (start, end), score in zip(
                found.encoded.offsets, found.scores.tolist(), strict=True
            )
            if start < end
        ]
        records.append(
            {
                "text": text,
                "prediction": classifier.labels[found.prediction],
                "logit_difference": found.logit_difference,
                "method": method,
                "truncated": found.encoded.truncated,
                "tokens": tokens,
            }
        )
    return records


def audit(
    data: Data,
    model: Model,
    out: str | Path | None = None,
    *,
    label_map: Mapping[str, str] | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Audit:
    """Find the cues that a model leans on. `settings` are those of `AuditSettings`."""
    chosen, dataset = validated(AuditSettings, settings), _prepare(data, model, out, overwrite)
    from shortcut_lens.audit.findings import run_audit

    findings, about = run_audit(_load(model), dataset, chosen, label_map)
    result = Audit(audit_page(findings, about | {"model": _name(model)}), findings)
    if out is not None:
        with writing_to(out) as folder:
            write_table(findings, folder / "findings.parquet")
            (folder / "report.html").write_text(result.page, encoding="utf-8")
    return result


def repair(
    data: Data,
    model: Model,
    cues: str | Sequence[str],
    out: str | Path | None = None,
    *,
    label_map: Mapping[str, str] | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Repair:
    """A copy of the model that the cues no longer move. `settings` are `RepairSettings`."""
    chosen, dataset = validated(RepairSettings, settings), _prepare(data, model, out, overwrite)
    from shortcut_lens.engine.classifier import Classifier
    from shortcut_lens.repair.comparison import repair_and_compare

    classifier = _load(model)
    if classifier is model:
        classifier = Classifier(
            copy.deepcopy(classifier.model), classifier.tokenizer, classifier.prompt
        )
    comparison = repair_and_compare(classifier, dataset, _listed(cues), chosen, label_map)
    result = Repair(repair_page(comparison, _name(model)), classifier, comparison)
    if out is not None:
        with writing_to(out) as folder:
            classifier.save(folder)
            write_table(comparison, folder / "comparison.parquet")
            (folder / "report.html").write_text(result.page, encoding="utf-8")
    return result


def train(
    data: Data | FeatureTable,
    model: str | Path | None,
    out: str | Path,
    *,
    shortcuts: str | Sequence[str] = (),
    cues: str | Sequence[str] = (),
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> Training:
    """Fit a classifier that does not lean on the `shortcuts` (columns) or the `cues` (words).

    `model` is the pretrained model, or None for features or for the default. `settings` are those
    of `FitSettings` and `ObjectiveSettings`.
    """
    check_free(out, overwrite, model)
    table = _read(data)
    examples = _examples(table, shortcuts, cues, "--shortcut")
    if model and not examples.are_texts:
        raise InputError("--model: features take no pretrained model; see --hidden.")
    shape = len(examples), len(examples.values), examples.count_cells()
    fit_settings, objective = settle(settings, examples.are_texts, *shape)
    from shortcut_lens.training.fit import Fitter
    from shortcut_lens.training.held_out import fit_and_measure

    fitter = Fitter(fit_settings, model or DEFAULT_BASE)
    trained, held_out = fit_and_measure(fitter, examples, objective, seed)
    if isinstance(table, FeatureTable):
        trained.columns = table.feature_columns  # type: ignore[union-attr]
    with writing_to(out) as folder:
        trained.save(folder)
        write_table(held_out, folder / "held_out.parquet")
    return Training(trained, objective.objective, held_out)


def identify(
    data: Data | FeatureTable,
    candidates: str | Sequence[str] = (),
    *,
    cues: str | Sequence[str] = (),
    **settings: Any,
) -> pl.DataFrame:
    """Which of the `candidates` (columns) and `cues` (words) are sufficient shortcuts."""
    level = validated(IdentifySettings, settings).level
    examples = _examples(_read(data), candidates, cues, "--candidates")
    from shortcut_lens.training.identify import identify as run_tests

    return run_tests(examples, level)


def _read(data: Data | FeatureTable) -> Dataset | FeatureTable:
    return data if isinstance(data, Dataset | FeatureTable) else read_dataset(data)


def _examples(
    data: Dataset | FeatureTable,
    columns: str | Sequence[str],
    cues: str | Sequence[str],
    option: str,
) -> Examples:
    marked = {}
    for text in filter(str.strip, _listed(cues)):
        if not isinstance(data, Dataset):
            raise InputError("A cue is looked for in texts, and features have none.")
        from shortcut_lens.audit.cues import as_cue

        pattern = as_cue(text).pattern
        marked[text] = [bool(pattern.search(one)) for one in data.texts]
    return make_examples(data, _listed(columns), option, marked)


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _prepare(data: Data, model: Model, out: str | Path | None, overwrite: bool) -> Dataset:
    if out is not None:
        check_free(out, overwrite, _name(model))
    return data if isinstance(data, Dataset) else read_dataset(data)


def _load(model: Model) -> "Classifier":
    from shortcut_lens.engine.classifier import Classifier

    return model if isinstance(model, Classifier) else Classifier.load(model)


def _name(model: Model) -> str:
    return str(model if isinstance(model, str | Path) else model.model.name_or_path)
