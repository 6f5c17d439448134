"""oneDNN's products against PyTorch's own, forced on for matrices of any size."""

import pytest
import torch
from tiny import TEXTS
from torch.nn import functional
from torch.testing import assert_close

from shortcut_lens.engine import products
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.training.loop import backpropagate
from shortcut_lens.training.settings import TrainingSettings
from shortcut_lens.training.texts import TextLearner

pytestmark = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
LAYOUTS = {
    "by output": lambda store: store[:7, :12].contiguous(),
    "by input": lambda store: store[:12, :7].contiguous().T,
    "a slice by output": lambda store: store[2:9, 3:15],
    "a slice by input": lambda store: store[3:15, 2:9].T,
}


def force(monkeypatch):
    monkeypatch.setattr(products, "ONEDNN", True)
    monkeypatch.setattr(products, "SMALL", 1)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(12,), (1, 12), (5, 12), (2, 3, 12), (0, 12)])
@pytest.mark.parametrize("biased", [True, False])
def test_values_and_gradients_in_every_layout(layout, shape, biased, monkeypatch):
    force(monkeypatch)
    torch.manual_seed(0)
    leaves = [torch.randn(size, requires_grad=True) for size in [shape, (20, 20), (14,)]]
    inputs, store, biases = leaves
    arguments = inputs, LAYOUTS[layout](store), biases[::2] if biased else None
    results = []
    for product in (products.linear, functional.linear):
        output = product(*arguments)
        loss = output.sin().sum()
        results.append(
            [output, *torch.autograd.grad(loss, leaves[: 2 + biased], retain_graph=True)]
        )
    assert_close(*results)


def test_a_model_gets_the_same_logits_and_gradients(folder, monkeypatch):
    def run():
        classifier = Classifier.load(folder)
        learner = TextLearner(classifier, TEXTS[:2], [0, 1], TrainingSettings())
        parameters = learner.trainable()
        backpropagate(learner, [0, 1])
        return classifier.logits(TEXTS), [parameter.grad for parameter in parameters]

    monkeypatch.setattr(products, "ONEDNN", False)
    expected = run()
    force(monkeypatch)
    assert_close(run(), expected, atol=1e-4, rtol=1e-4)
