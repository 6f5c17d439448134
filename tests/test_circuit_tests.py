"""The five tests: their statistics, their error rates, and their verdicts on known circuits."""

import json
import math
import re
from functools import cache

import numpy as np
import polars as pl
import pytest
import tiny
import torch
from polars.testing import assert_frame_equal
from scipy import stats
from torch.testing import assert_close

from shortcut_lens.circuits.edges.passes import score_circuits
from shortcut_lens.circuits.edges.stack import stack_of
from shortcut_lens.circuits.edges.trial import run_passes
from shortcut_lens.circuits.edges.verdicts import Passes
from shortcut_lens.circuits.edges.walks import without
from shortcut_lens.circuits.tasks import docstring, greater_than, induction, ioi, table, tracr
from shortcut_lens.errors import InputError
from shortcut_lens.stats import circuit_tests as tests
from shortcut_lens.stats.settings import Thresholds
from shortcut_lens.study.circuit_tests.small_models import fetch_published, load_small_model

PROGRAMS = pytest.mark.parametrize("program", ["proportion", "reverse"])
QUICK = Thresholds(permutations=99)


@cache
def compiled(program):
    return getattr(tracr, program)(60)


def passed(task, circuit):
    verdicts = Passes(run_passes(task, circuit, 30, 30), QUICK).verdicts()
    return dict(verdicts.select("test", "passed").rows())


@pytest.mark.parametrize(
    ("program", "edges", "right"),
    [
        ("proportion", (5, 32), lambda text: np.cumsum(np.equal(text, 1)) / np.arange(1, 5)),
        ("reverse", (11, 94), lambda text: np.flip(text)),
    ],
)
def test_a_compiled_model_computes_its_program(program, edges, right):
    task = compiled(program)
    assert (task.circuit.sum(), task.model.graph.full.sum()) == edges
    assert len(set(task.prompts)) == 60
    # A score reaches t²/2 only where the output is t.
    best = [np.square(right(prompt[1:])).mean() / 2 for prompt in task.prompts]
    assert_close(
        score_circuits(task, [task.model.graph.full])[0], np.array(best), atol=1e-6, rtol=0
    )


@PROGRAMS
def test_a_true_circuit_passes_and_a_useless_edge_or_no_edge_does_not(program):
    task = compiled(program)
    verdicts = passed(task, task.circuit)
    assert verdicts["equivalence"] and verdicts["independence"] and verdicts["minimality"]
    verdicts = passed(task, task.circuit | task.model.graph.circuit([("position", "output")]))
    assert (verdicts["equivalence"], verdicts["minimality"]) == (True, False)
    assert passed(task, task.circuit & False)["independence"] is False


@PROGRAMS
def test_removing_any_needed_edge_fails_equivalence(program):
    task = compiled(program)
    less = [without(task.circuit, tuple(edge)) for edge in np.argwhere(task.circuit)]
    model, *scores = score_circuits(task, [task.model.graph.full, *less])
    assert {tests.equivalence(own, model).passed for own in scores} == {False}


def test_shards_join_to_the_whole():
    task = compiled("proportion")
    parts = [run_passes(task, task.circuit, 5, 5, shard, 3) for shard in range(3)]
    assert_frame_equal(
        pl.concat(parts).sort("role", "index"),
        run_passes(task, task.circuit, 5, 5).sort("role", "index"),
    )


def test_statistics_match_their_definitions():
    rng = np.random.default_rng(0)
    model = rng.normal(size=30)
    circuit = model + np.repeat([1.0, -1.0, 0.0], [5, 20, 5])
    tails = sum(math.comb(25, j) * 0.6**j * 0.4 ** (25 - j) for j in [*range(6), *range(20, 26)])
    verdict = tests.equivalence(circuit, model)
    assert (verdict.statistic, verdict.p_value) == pytest.approx((0.2, tails))

    sigma = np.median([abs(a - b) for a in model for b in circuit])
    k, other = (
        np.array([[math.exp(-((a - b) ** 2) / 2 / sigma**2) for a in x] for b in x])
        for x in (circuit, model)
    )
    h = np.eye(30) - 1 / 30
    assert tests.independence(circuit, model).statistic == pytest.approx(
        np.trace(h @ k @ h @ h @ other @ h) / 29**2
    )
    assert tests.sufficiency(2.0, np.arange(100.0)).p_value == pytest.approx(
        stats.binomtest(98, 100, 0.9, "greater").pvalue
    )


def rejections(test, runs):
    rng = np.random.default_rng(0)
    return np.mean([test(rng).p_value < 0.05 for _ in range(runs)])


@pytest.mark.parametrize(
    ("test", "null", "alternative"),
    [
        (lambda r, x: tests.equivalence(np.sign(x - r.random(100)), np.zeros(100)), 0.6, 0.8),
        (
            lambda r, x: tests.independence(
                x * (m := r.normal(size=30)) + r.normal(size=30), m, QUICK
            ),
            0,
            2,
        ),
        (lambda r, x: tests.minimality(np.full(1, x), r.random(100)), 0.9, 0.7),
        (lambda r, x: tests.minimality(np.full(20, x), r.random(100)), 0.9, 0.6),
        (lambda r, x: tests.sufficiency(x, r.random(100)), 0.1, 0.01),
        (lambda r, x: tests.partial_necessity(x, r.random(100)), 0.9, 0.99),
    ],
    ids=[
        "equivalence",
        "independence",
        "minimality",
        "minimality of 20",
        "sufficiency",
        "necessity",
    ],
)
def test_error_rates_at_the_edge_of_the_null_and_well_beyond_it(test, null, alternative):
    assert rejections(lambda rng: test(rng, null), 500) <= stats.binom.ppf(0.99, 500, 0.05) / 500
    assert rejections(lambda rng: test(rng, alternative), 40) >= 0.9


def test_a_sample_too_small_decides_nothing():
    few = np.arange(6.0)
    verdicts = [
        tests.equivalence(few - 1, few),
        tests.equivalence(few, few),
        tests.independence(few, few),
        tests.minimality(np.zeros(963), np.ones(4)),
        tests.sufficiency(0, np.ones(28)),
        tests.partial_necessity(2, np.ones(28)),
    ]
    assert {(one.passed, one.verdict[:17]) for one in verdicts} == {(None, "Too few to decide")}
    assert tests.sufficiency(0, np.ones(29)).passed


class Words:
    """A tokenizer with a token for each word, pair of digits and mark."""

    def __init__(self):
        self.seen = []

    def __call__(self, text):

        pieces = re.findall(r" ?[A-Za-z]+| ?\d\d|\s+|\S", text)
        self.seen += [piece for piece in dict.fromkeys(pieces) if piece not in self.seen]
        return tuple(map(self.seen.index, pieces))

    def text(self, tokens):
        return "".join(self.seen[token] for token in tokens)


def vocabulary_logits(classifier, prompt):
    return classifier.model(torch.tensor([prompt])).logits[0, -1].detach()


def test_the_tasks_of_words_score_what_their_prompts_ask_for(gpt2):
    model = stack_of(gpt2.network)

    def sample(module):
        words = Words()
        task = module.task(model, words, 3)
        scores = score_circuits(task, [model.graph.full])[0]
        texts = (words.text(own[0]) for own in (task.prompts, task.corrupted))
        return (
            words,
            *texts,
            vocabulary_logits(gpt2, task.prompts[0]),
            pytest.approx(scores[0], abs=1e-4),
        )

    words, text, twin, logits, score = sample(ioi)
    a, b, again = (text.split()[at] for at in (1, 3, 8))
    assert b == again != a and not {a, b} & set(twin.split())
    assert float(logits[words(f" {a}")] - logits[words(f" {b}")]) == score

    words, text, twin, logits, score = sample(greater_than)
    assert twin == text[:-8] + "01" + text[-6:]
    chances = logits.softmax(0)[[words(f"{year:02}")[0] for year in range(100)]]
    assert float(chances.sum() - 2 * chances[: int(text[-8:-6]) + 1].sum()) == score

    words, text, twin, logits, score = sample(docstring)
    own, others = (
        one.partition("(self, ")[2].partition(")")[0].split(", ") for one in (text, twin)
    )
    assert [a == b for a, b in zip(own, others, strict=True)] == [
        True,
        True,
        False,
        False,
        False,
        True,
    ]
    documented = [line.split()[1][:-1] for line in twin.splitlines()[3:5]]
    wrong = max(logits[words(f" {name}")] for name in {*own, *others, *documented} - {own[4]})
    assert float(logits[words(f" {own[4]}")] - wrong) == score


def test_a_users_table_is_a_task_or_a_clear_error(gpt2):
    def build(corrupted, answer="good"):
        prompts = [f"It was {n}0 and" for n in range(1, 5)]
        frame = pl.DataFrame(
            {"Prompt": prompts, "corrupted": corrupted, "answer": answer, "wrong": "bad"}
        )
        return table.task(stack_of(gpt2.network), Words(), table.read_prompts(frame), 100)

    assert len(build("It was not and").prompts) == 4
    with pytest.raises(InputError, match="has 4 tokens and its corrupted twin 2"):
        build("It was")
    with pytest.raises(InputError, match="must each be one token"):
        build("It was not and", "very good")


def test_repeated_tokens_are_marked_exactly_where_induction_predicts_them():
    tokens, repeats = induction.repeating_tokens(20, 0)
    for row, marks in zip(tokens.tolist(), repeats.tolist(), strict=True):
        seen = [row[at] in row[:at] for at in range(len(marks))]
        assert marks == seen
        assert all(row[row.index(row[at]) + 1] == row[at + 1] for at in np.flatnonzero(marks))


@pytest.mark.parametrize("shortformer", [True, False])
def test_a_published_models_files_load_and_give_its_logits(
    tmp_path, monkeypatch, model_folders, shortformer
):
    shapes = {
        "embed.W_E": (9, 8),
        "pos_embed.W_pos": (300, 8),
        "unembed.W_U": (8, 9),
        "unembed.b_U": (9,),
    }
    shapes |= {f"{norm}.{part}": (8,) for norm in ("ln_final", "blocks.0.ln1") for part in "wb"}
    for kind in "QKV":
        shapes |= {f"blocks.0.attn.W_{kind}": (2, 8, 4), f"blocks.0.attn.b_{kind}": (2, 4)}
    shapes |= {"blocks.0.attn.W_O": (2, 4, 8), "blocks.0.attn.b_O": (8,)}
    generator = torch.Generator().manual_seed(0)
    stored = {name: torch.randn(shape, generator=generator) / 2 for name, shape in shapes.items()}
    tokens, repeats = torch.randint(9, (2, 301), generator=generator), torch.ones(2, 301).bool()
    torch.save(stored | {"blocks.0.attn.mask": repeats}, tmp_path / "model_final.pth")
    (tmp_path / "config.json").write_text(
        json.dumps({"shortformer_pos": shortformer, "tokenizer_name": "t"})
    )
    if shortformer:
        torch.save(tokens.short(), tmp_path / "validation_data.pt")
        torch.save(repeats, tmp_path / "mask_repeat_candidates.pkl")
    folders = {"model": tmp_path, "t": model_folders["gpt2"]}
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: folders[name])
    fetch_published("model", "main", tmp_path / "out")
    model, config, kept = load_small_model(tmp_path / "out", torch.device("cpu"))
    if shortformer:
        assert torch.equal(kept["tokens"], tokens)
    else:
        assert config["bos"] == tiny.tokenizer().token_to_id(tiny.EOS)

    w = {
        name.removeprefix("blocks.0.").removeprefix("attn."): value
        for name, value in stored.items()
    }
    places = w["pos_embed.W_pos"]
    stream = w["embed.W_E"][tokens[0, :300]] + (0 if shortformer else places)
    read = torch.layer_norm(stream, (8,), w["ln1.w"], w["ln1.b"])
    q, k, v = (
        (read + places * (shortformer and kind != "V")) @ w[f"W_{kind}"] + w[f"b_{kind}"][:, None]
        for kind in "QKV"
    )
    heads = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    final = torch.layer_norm(
        stream + (heads @ w["W_O"]).sum(0) + w["b_O"], (8,), w["ln_final.w"], w["ln_final.b"]
    )
    loss = torch.nn.functional.cross_entropy(
        final @ w["unembed.W_U"] + w["unembed.b_U"], tokens[0, 1:]
    )
    task = induction.task(model, tokens, repeats[:, :300], None)
    assert score_circuits(task, [model.graph.full])[0, 0] == pytest.approx(float(loss), abs=1e-4)
