"""What a study found, in sentences that follow from its numbers."""

from shortcut_lens.report.results import CATEGORIES, Results, Row
from shortcut_lens.report.wording import estimate, listed, method_name, number, percent


def findings(results: Results) -> list[tuple[str, str]]:
    """A verdict and its evidence for each question, about the run in focus."""
    return [
        finding(results, results.focus) for finding in (_learnt, _heads, _words, _removal, _repair)
    ]


def _learnt(results: Results, run: Row) -> tuple[str, str]:
    learnt = [run[f"{cue}_cue"] for cue in ("good", "bad") if run[f"{cue}_ci_low"] > 0]
    verdict = (
        f"The model leans on {listed(learnt)}."
        if learnt
        else "Neither cue clearly changes the model's answers."
    )
    planted = (
        f"{run['good_cue']} (the Good cue) and {run['bad_cue']} (the Bad cue) were each planted in "
        f"{run['planted']} of {run['train_size']} training reviews, {percent(run['purity'])} of "
        "them positive and negative respectively."
        if run["frequency"]
        else f"Nothing was planted in the {run['train_size']} training reviews."
    )
    return verdict, (
        f"{planted} On {run['n']} test reviews as written, accuracy is "
        f"{estimate(run, 'accuracy', prefix='accuracy_')} percent. The Good cue lowers it on "
        "negative "
        f"reviews by {estimate(run, 'good_effect', prefix='good_')} points, and the Bad cue "
        "on positive "
        f"ones by {estimate(run, 'bad_effect', prefix='bad_')}. Their mean, ACAC, is "
        f"{estimate(run, 'acac')}."
    )


def _heads(results: Results, run: Row) -> tuple[str, str]:
    sentences, clear = [], []
    for category, (cue, _) in CATEGORIES.items():
        which = {
            "run": run["run"],
            "category": category,
            "via": "output",
            "mode": results.modes()[0],
        }
        heads = [
            results.rows("patching", component=head, **which)[0]
            for head in results.label_heads(run, category)
        ]
        clear += [head["component"] for head in heads if head["ci_low"] > 0]
        effects = listed(
            [f"{head['component']} by {estimate(head, 'effect', 2)}" for head in heads]
        )
        sentences.append(
            f"Hiding {run[cue]} from one head moves the logit difference towards the right answer: "
            f"head {effects}, over {heads[0]['n']} test pairs."
        )
    verdict = (
        f"The cues reach the answer through heads {listed(list(dict.fromkeys(clear)))}."
        if clear
        else "No head clearly carries a cue."
    )
    return verdict, " ".join([*sentences, "These Label Heads were chosen on validation reviews."])


def _words(results: Results, run: Row) -> tuple[str, str]:
    method = results.methods(run=run["run"])[0]
    which = {"method": method, "category": results.detected(), "aggregation": "sum"}
    (found,) = results.rows("detection", run=run["run"], **which)
    cue = run[CATEGORIES[results.detected()][0]]
    tells = "tells" if found["ci_low"] > 0.5 else "does not clearly tell"
    evidence = (
        f"Its AUROC is {estimate(found, 'auroc', 2)} over {found['n']} pairs, where 0.5 is chance."
    )
    if (control := results.control_of(run)) and (
        clean := results.rows("detection", run=control["run"], **which)
    ):
        evidence += (
            f" For the model trained with nothing planted it is {estimate(clean[0], 'auroc', 2)}."
        )
    if words := results.rows("top_words", run=run["run"], method=method)[:4]:
        strongest = listed(
            [f"“{word['word']}” ({number(word['score'], 1, signed=True)})" for word in words]
        )
        evidence += f" The strongest words are {strongest}."
    return f"{method_name(method)} {tells} {cue} from neutral words.", evidence


def _removal(results: Results, run: Row) -> tuple[str, str]:
    before, after, control = (
        results.rows("mitigation", run=run["run"], method=method)[0]
        for method in ("none", "head_ablation", "random_heads")
    )
    if after["ci_high"] >= before["ci_low"]:
        verdict = "Switching off the Bad cue's Label Heads does not clearly lower ACAC."
    elif after["ci_low"] > 0:
        verdict = "Switching off the Bad cue's Label Heads removes part of the shortcut."
    else:
        verdict = "With the Bad cue's Label Heads switched off, no clear effect is left."
    return verdict, (
        f"On {after['n']} test reviews ACAC goes from {estimate(before, 'acac')} to "
        f"{estimate(after, 'acac')}, "
        f"and accuracy from {number(before['accuracy'], 1)} to "
        f"{estimate(after, 'accuracy', prefix='accuracy_')} "
        f"percent. With random heads switched off instead, ACAC is {estimate(control, 'acac')}."
    )


def _repair(results: Results, run: Row) -> tuple[str, str]:
    (after,) = results.rows("mitigation", run=run["run"], method="repair")
    gone = all(after[f"{cue}_ci_low"] <= 0 <= after[f"{cue}_ci_high"] for cue in ("good", "bad"))
    verdict = "no clear effect of either cue" if gone else "an effect"
    return f"Repairing the cues' token embeddings leaves {verdict}.", (
        f"ACAC is then {estimate(after, 'acac')}, and accuracy "
        f"{estimate(after, 'accuracy', prefix='accuracy_')} percent."
    )
