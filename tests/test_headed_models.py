"""Sequence classifiers, with single texts and pairs, against plain Hugging Face."""

import pytest
import torch
from tiny import HEADED, TEXTS
from torch.nn import functional
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from shortcut_lens.attribution.explain import Target, explain
from shortcut_lens.attribution.heads import read_heads
from shortcut_lens.attribution.settings import method_names
from shortcut_lens.circuits.to_output import patch_to_output
from shortcut_lens.data.edits import PAIR
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.errors import InputError
from shortcut_lens.reference import hooks
from shortcut_lens.training.loop import backpropagate
from shortcut_lens.training.settings import TrainingSettings
from shortcut_lens.training.texts import TextLearner

CLOSE = {"atol": 2e-5, "rtol": 1e-3}
PAIRED = f"It was great.{PAIR}You have to say it."
BOTH = [*TEXTS[:3], TEXTS[4], PAIRED, f"Dull.{PAIR}{'it is ' * 150}it"]


class Plain:
    def __init__(self, folder):
        self.model = AutoModelForSequenceClassification.from_pretrained(folder).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.classifier = Classifier.load(folder, device="cpu")

    def inputs(self, text):
        limit = 198 if self.model.config.model_type == "roberta" else 200
        return self.tokenizer(
            *text.split(PAIR), truncation=True, max_length=limit, return_tensors="pt"
        )

    def logits(self, texts):
        return torch.cat([self.model(**self.inputs(text)).logits for text in texts])


@pytest.fixture(params=HEADED)
def plain(request, model_folders):
    return Plain(model_folders[request.param])


@pytest.mark.parametrize("family", [*HEADED, "electra"])
def test_logits_and_offsets(model_folders, family):
    plain = Plain(model_folders[family])
    assert_close(plain.classifier.logits(BOTH), plain.logits(BOTH), **CLOSE)
    *_, pair, long = plain.classifier.encode(BOTH)
    assert "".join(PAIRED[start:end] for start, end in pair.offsets) == PAIRED.replace(PAIR, "")
    assert (pair.truncated, long.truncated) == (False, True)


def test_gradients(plain):
    labels = [0, 1, 2, 0, 1, 2]
    learner = TextLearner(plain.classifier, BOTH, labels, TrainingSettings())
    learner.trainable()
    backpropagate(learner, list(range(6)))
    functional.cross_entropy(plain.logits(BOTH), torch.tensor(labels)).backward()
    ours, theirs = (
        {n: p.grad for n, p in m.named_parameters()} for m in (plain.classifier.model, plain.model)
    )
    assert_close(ours, theirs, **CLOSE)


def test_patching_heads(plain):
    texts = [PAIRED, PAIRED.replace("great", "awful")]
    fast = patch_to_output(plain.classifier, [plain.classifier.tokens(texts)])["through_mlps"]
    slow = hooks.patch_heads(plain.model, *map(plain.inputs, texts))
    assert slow.abs().max() > 1e-3
    assert_close(fast.view(3, 5, 3)[:, :4], slow, **CLOSE)


def test_a_heads_token_scores_sum_to_its_direct_effect(plain):
    for reading in read_heads(plain.classifier, plain.classifier.encode(BOTH), Target((2, 0))):
        slow = hooks.head_logit_differences(plain.model, plain.inputs(BOTH[reading.text]), (2, 0))
        assert_close(reading.contributions.sum(-1), slow, **CLOSE)


@pytest.mark.parametrize("method", method_names())
def test_every_method_explains_an_encoders_answer_to_a_pair(model_folders, method):
    plain = Plain(model_folders["bert"])
    options = {"lime": {"samples": 30}, "hta": {"tau": 0}}.get(method, {})
    _, found = explain(plain.classifier, ["It was.", PAIRED], method, (1, 0), **options)
    logits = plain.logits([PAIRED])[0].detach()
    assert found.logit_difference == pytest.approx(float(logits[1] - logits[0]), abs=1e-5)
    assert_close(
        found.scores,
        explain(plain.classifier, [PAIRED], method, (1, 0), **options)[0].scores,
        **CLOSE,
    )
    if method == "ig":
        inputs = plain.inputs(PAIRED)
        ordinary = inputs["input_ids"] < plain.tokenizer.cls_token_id
        inputs["input_ids"][ordinary] = plain.tokenizer.mask_token_id
        change = logits - plain.model(**inputs).logits[0].detach()
        assert found.scores.sum() == pytest.approx(float(change[1] - change[0]), abs=1e-3)


def test_another_architecture_gets_the_methods_that_need_no_internals(model_folders):
    plain = Plain(model_folders["electra"])
    (found,) = explain(plain.classifier, ["It was great film"], "occlusion", (1, 0))
    whole, shorter = plain.logits(["It was great film", "It was great"]).detach()
    assert found.scores[-1] == pytest.approx(
        float((whole - shorter) @ torch.tensor([-1.0, 1, 0])), abs=1e-5
    )
    with pytest.raises(InputError, match="occlusion and lime need none"):
        explain(plain.classifier, ["Dull."], "hta")


def test_an_encoder_without_a_head_is_refused(model_folders, tmp_path):
    plain = Plain(model_folders["bert"])
    plain.model.base_model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="shortcut-lens train"):
        Classifier.load(tmp_path)
