"""What the target loses when each token in turn is deleted."""

from collections.abc import Sequence

from shortcut_lens.attribution.explain import Explanation, Target
from shortcut_lens.engine.classifier import Classifier
from shortcut_lens.engine.encoding import Encoded
from shortcut_lens.progress import progress


def attribute(
    classifier: Classifier, texts: Sequence[Encoded], target: Target
) -> list[Explanation]:
    explanations = []
    for text in progress(texts, "occlusion"):
        shorter = [text.without([index]) for index in range(len(text.offsets))]
        logits = classifier.run([text.tokens, *shorter])
        scores = (logits[0] - logits[1:]) @ target.weights(logits[0])
        explanations.append(Explanation.of(text, logits[0], target, scores))
    return explanations
