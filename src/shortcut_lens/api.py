"""What the commands do, for Python. Results display themselves in a notebook.

A `model` is a hub name, a folder or a loaded `Classifier`. `data` is a file, a hub dataset, a
Polars frame, or what `inspect` returned. PyTorch is imported only once the cheap checks pass.
"""

import copy
import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from shortcut_lens.audit.settings import AuditSettings
from shortcut_lens.data.dataset import Dataset, read_dataset
from shortcut_lens.data.edits import PAIR
from shortcut_lens.outputs import check_free, writing_to
from shortcut_lens.repair.settings import RepairSettings
from shortcut_lens.report.user_pages import audit_page, explanations_page, repair_page
from shortcut_lens.settings import validated
from shortcut_lens.tables import write_table
from shortcut_lens.training.settings import FIT_DEFAULTS, TrainingSettings

if TYPE_CHECKING:
    from shortcut_lens.engine.classifier import Classifier
    from shortcut_lens.stats.intervals import Estimate

Model: TypeAlias = "str | Path | Classifier"
Data = str | Path | pl.DataFrame | Dataset

inspect = read_dataset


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
    listed = [cues] if isinstance(cues, str) else cues
    comparison = repair_and_compare(classifier, dataset, listed, chosen, label_map)
    result = Repair(repair_page(comparison, _name(model)), classifier, comparison)
    if out is not None:
        with writing_to(out) as folder:
            classifier.save(folder)
            write_table(comparison, folder / "comparison.parquet")
            (folder / "report.html").write_text(result.page, encoding="utf-8")
    return result


def train(
    data: Data,
    model: str | Path,
    out: str | Path,
    *,
    seed: int = 0,
    overwrite: bool = False,
    **settings: Any,
) -> "Estimate":
    """Fit a classifier from a pretrained model, and return its held-out accuracy in percent."""
    chosen = validated(TrainingSettings, FIT_DEFAULTS | settings)
    dataset = _prepare(data, model, out, overwrite)
    from shortcut_lens.training.fit import fit

    classifier, accuracy = fit(dataset, model, chosen, seed)
    with writing_to(out) as folder:
        classifier.save(folder)
    return accuracy


def _prepare(data: Data, model: Model, out: str | Path | None, overwrite: bool) -> Dataset:
    if out is not None:
        check_free(out, overwrite, _name(model))
    return data if isinstance(data, Dataset) else read_dataset(data)


def _load(model: Model) -> "Classifier":
    from shortcut_lens.engine.classifier import Classifier

    return model if isinstance(model, Classifier) else Classifier.load(model)


def _name(model: Model) -> str:
    return str(model if isinstance(model, str | Path) else model.model.name_or_path)
