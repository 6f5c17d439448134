"""shortcut-lens explain: each token's part in a model's answer."""

import argparse
import json
from typing import Any

from shortcut_lens.attribution.settings import method_names

BAR = 20


def add_parser(commands: Any) -> None:
    parser = commands.add_parser(
        "explain",
        help="score the tokens of texts",
        description="Score each token's part in the predicted class's lead over the runner-up.",
    )
    parser.add_argument("--model", required=True, help="a checkpoint's folder, or a hub name")
    parser.add_argument("--method", default="hta", choices=method_names())
    parser.add_argument("--json", action="store_true", help="print one JSON object a text")
    parser.add_argument("texts", nargs="+", metavar="TEXT")
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    from shortcut_lens.attribution.explain import explain
    from shortcut_lens.engine.classifier import Classifier

    classifier = Classifier.load(options.model)
    for explanation in explain(classifier, options.texts, options.method):
        text = explanation.encoded
        record = {
            "text": text.text,
            "prediction": classifier.prompt.labels[explanation.prediction],
            "logit_difference": explanation.logit_difference,
            "truncated": text.truncated,
            "tokens": [
                {"text": text.text[start:end], "start": start, "end": end, "score": score}
                for (start, end), score in zip(
                    text.offsets, explanation.scores.tolist(), strict=True
                )
            ],
        }
        print(json.dumps(record) if options.json else _as_text(record))
    return 0


def _as_text(record: dict[str, Any]) -> str:
    cut = ", text truncated" if record["truncated"] else ""
    lines = [f"{record['prediction']} (by {record['logit_difference']:.2f} logits{cut})"]
    largest = max(abs(token["score"]) for token in record["tokens"]) or 1
    for token in record["tokens"]:
        bar = "-+"[token["score"] > 0] * round(BAR * abs(token["score"]) / largest)
        lines.append(f"  {token['text']!r:18} {token['score']:+8.3f} {bar}".rstrip())
    return "\n".join(lines)
