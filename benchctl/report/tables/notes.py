"""Write the notes under a table: what it rests on, what was chosen, and what went wrong."""

import json
from collections import Counter
from typing import Any

import numpy as np

from benchctl.base.errors import printable
from benchctl.data.labels import OTHER, label_text
from benchctl.report.naming import setting_text
from benchctl.report.results import OWN_RULE, RULE, Results, row_keys, rows_by_table
from benchctl.report.statistics.comparison import COVERS, TEST_ROWS
from benchctl.report.statistics.summary import TIME_FOLDS
from benchctl.report.tables.cells import listed
from benchctl.report.tables.facts import Facts


def about_rows(facts: Facts, n_groups: list[int]) -> str:
    """Say how many rows trained and tested, and which class is positive."""
    full = [ts for spec, ts in facts.trials.items() if spec not in facts.cut_down]
    trials = max(full or facts.trials.values(), key=lambda ts: ts[0]["n_train"])
    n_train, n_test = (_span([trial[name] for trial in trials]) for name in ("n_train", "n_test"))
    text = f"{n_train} training and {n_test} test rows"
    text += f" (in {_span(n_groups)} groups)" if n_groups else ""
    if facts.n_units > 1:
        text += f", in each of {facts.n_units} {facts.units}"
    data = facts.data
    if data["classes"][2:]:
        return f"{text}; {len(data['classes']):,} classes."
    positive = data["positive"] if data["classes"] else trials[0]["positive"]
    if positive == "" or positive != positive:  # an empty cell is "" or NaN
        return f"{text}."
    rest = ", against the rest" if data["negative"] == OTHER else ""
    return f"{text}. The positive class is {printable(label_text(positive))}{rest}."


def _span(counts: list[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def test_groups(found: Results) -> dict[tuple[Any, ...], list[int]]:
    """Count, for each table, the groups that the user named among each trial's test rows."""
    return {
        tuple(key.values()): [
            len(np.unique(scored.groups))
            for at in rows
            if (scored := found.scores[at]) and scored.groups is not None
        ]
        for key, rows in rows_by_table(found.results, found.run)
        if found.scores and found.run["data"][key["dataset"]]["n_groups"]
    }


def tuned_names(found: Results) -> dict[str, list[str]]:
    """List, for each SPEC, the parameters in which its candidates differed."""
    firsts: dict[tuple[str, str], dict[str, Any]] = {}
    keys = row_keys(found.tuning, ["dataset", "spec", "params"]) if len(found.tuning) else []
    names: dict[str, set[str]] = {}
    for dataset, spec, text in dict.fromkeys(keys):
        first = firsts.setdefault((dataset, spec), params := json.loads(text or "{}"))
        names.setdefault(spec, set()).update(k for k, v in params.items() if first.get(k) != v)
    return {spec: sorted(each) for spec, each in names.items()}


def chosen(facts: Facts, tuned: dict[str, list[str]]) -> list[str]:
    """Name each method's tuned values; over several repeats, its commonest."""
    methods: dict[str, list[str]] = {}
    for spec, trials in facts.trials.items():
        choices = Counter(
            " ".join(_parameter(k, params[k]) for k in tuned.get(spec, ()) if k in params)
            for params in (json.loads(trial["params"] or "{}") for trial in trials)
        )
        [(choice, count)] = choices.most_common(1)
        if choice and spec not in facts.incomplete:
            share = f" ({count} of {len(trials)})" if count < len(trials) else ""
            methods.setdefault(choice + share, []).append(facts.names[spec])
    said = "; ".join(f"{choice} for {listed(names)}" for choice, names in methods.items())
    opening = "Parameters chosen" + " most often" * (facts.n_units > 1)
    return [f"{opening}: {said}."] if said else []


def _parameter(name: str, value: Any) -> str:
    return setting_text(name, float(f"{value:.3g}") if isinstance(value, float) else value)


def about_design(facts: Facts, metric: str) -> list[str]:
    notes = []
    if facts.data["folds"] and facts.data["split"] == "time":
        notes.append(f"{TIME_FOLDS.capitalize()}.")
    if own := [facts.names[s] for s, ts in facts.trials.items() if ts[0].get(RULE) == OWN_RULE]:
        notes.append(f"With their own threshold rule: {', '.join(own)}.")
    bases = {r["basis"] for (name, *_), r in facts.pairs.items() if name == metric and r["test"]}
    notes += [f"The verdict covers {COVERS[basis]}." for basis in sorted(bases - {TEST_ROWS})]
    if TEST_ROWS in bases:
        command = facts.run["command_with_repeats"]
        command = command or "add --repeats 10, and with a test file --resplit"
        notes.append(
            "One split compares fitted models; other training rows or seeds may reverse it. "
            f"To compare the methods: {command}"
        )
    return notes


def about_statuses(facts: Facts) -> list[str]:
    """List each sentence of the trials' messages, with its methods and its number of repeats."""
    notes: dict[str, list[str]] = {}
    for spec, repeats in facts.trials.items():
        said = (dict.fromkeys(trial["message"].rstrip(".").split(". ")) for trial in repeats)
        counts = Counter(sentence for sentences in said for sentence in sentences if sentence)
        for sentence, count in _merge_similar(counts).items():
            share = f" ({count} of {len(repeats)} repeats)" if repeats[1:] else ""
            notes.setdefault(f"{share}: {printable(sentence)}.", []).append(facts.names[spec])
    return [", ".join(specs) + note for note, specs in notes.items()]


def _merge_similar(counts: Counter[str]) -> dict[str, int]:
    """Keep one of the sentences that differ only in their numbers: the commonest."""
    kinds: dict[str, list[str]] = {}
    for sentence, _ in counts.most_common():
        kinds.setdefault("".join(c for c in sentence if not c.isdigit()), []).append(sentence)
    folded = {}
    for first, *others in kinds.values():
        more = sum(counts[each] for each in others)
        text = f"{first}; in {more} more, the same with other numbers" if more else first
        folded[text] = counts[first]
    return folded
