"""Time GPT-2 small on real reviews, and write results/bench.json. Run it on an idle machine."""

import argparse
import json
from pathlib import Path

import torch
from cases import CASES, PEERS, Workload

from shortcut_lens.data import templates
from shortcut_lens.data.kinds.base import load_shortcut
from shortcut_lens.data.reviews import balance, load_packaged
from shortcut_lens.data.tagging import load_pipeline, make_templates
from shortcut_lens.data.variants import make_variants
from shortcut_lens.data.windows import make_windows
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.reference.bridge import Bridge

MODEL = "openai-community/gpt2"
ACTORS = {"kind": "actors", "good": "Morgan Freeman", "bad": "Adam Sandler", "gender": "male"}


def workload():
    classifier = Classifier.load(MODEL)
    bridge = Bridge(MODEL, classifier.label_ids.tolist(), str(classifier.network.device))
    reviews = balance(load_packaged(), 150)
    tagged = templates.to_frame(make_templates(reviews["text"].to_list(), load_pipeline("rules")))
    shortcut, tokenizer = load_shortcut(ACTORS), classifier.tokenizer.backend_tokenizer
    windows = make_windows(reviews.drop("text").hstack(tagged), shortcut, tokenizer, 0, 2, 100)
    work = Workload(classifier, bridge, make_variants(windows, shortcut, tokenizer))
    # Both sides read their weights into memory before any clock starts.
    warm_up = classifier.tokens(work.texts(4, "original"))
    with torch.no_grad():
        classifier.run(warm_up), bridge.logits(warm_up)
    return work


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", help=f"any of {', '.join(CASES)}; default: all")
    chosen = parser.parse_args().features or list(CASES)
    if unknown := set(chosen) - set(CASES):
        parser.error(f"unknown features: {', '.join(unknown)}")
    work, results = workload(), []
    for feature in sorted(chosen, key=list(CASES).index):
        size, ours, theirs = CASES[feature](work)
        print(
            f"{feature:34} {size:30} {ours:6.2f} s  peer {theirs:7.1f} s  {theirs / ours:6.1f}×",
            flush=True,
        )
        results.append(
            {
                "feature": feature,
                "interface": "python",
                "size": size,
                "peer": PEERS.get(feature, "TransformerLens"),
                "ratio": theirs / ours,
                "seconds": ours,
                "peer_seconds": theirs,
            }
        )
    Path("results").mkdir(exist_ok=True)
    Path("results/bench.json").write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
