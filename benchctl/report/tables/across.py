"""Make the verdict across data sets, a table of the data sets, and one of the pairs of methods."""

import math
from dataclasses import replace

import numpy as np

from benchctl.report.naming import key_text
from benchctl.report.statistics.across import LOG_RATIO, Contest
from benchctl.report.statistics.ranks import fewest_data_sets, friedman_p
from benchctl.report.tables.cells import Cell, Table, listed, number, p_text
from benchctl.report.tables.facts import Facts, names_in
from benchctl.report.tables.grid import grid, with_intervals


def across_tables(contest: Contest, every: list[Facts]) -> list[Table]:
    every, setting = [facts for facts in every if facts.key in contest.keys], contest.setting
    table = with_intervals(by_data_set(contest, every))
    tables = [replace(table, stem=f"across {key_text(setting)}", brief=table.header)]
    if contest.specs[2:]:
        tables.append(
            replace(_pairs_table(contest, names_in(every)), stem=f"wins {key_text(setting)}")
        )
    return tables


def title_of(contest: Contest) -> str:
    setting = f" ({key_text(contest.setting)})" if contest.setting else ""
    return f"{contest.metric.title} across {len(contest.keys)} data sets{setting}"


def by_data_set(contest: Contest, every: list[Facts]) -> Table:
    """Make the table with a row for each data set, and a last one of mean ranks.

    Only that row says which methods cannot be told from the best, so that one test makes all marks.
    """
    table, names, ranks = grid(every, contest.metric.name), names_in(every), contest.mean_ranks
    rows = [[replace(cell, is_close=False) for cell in row] for row in table.rows]
    if ranks:
        best = next(iter(ranks))
        cells = {
            names[spec]: Cell(
                number(rank, 2),
                is_best=rank == ranks[best],
                is_close=rank != ranks[best] and not contest.differ(spec, best),
            )
            for spec, rank in ranks.items()
        }
        rows.append([Cell("mean rank"), *(cells.get(name, Cell("")) for name in table.header[1:])])
    return replace(
        table,
        title=title_of(contest),
        rows=rows,
        notes=table.notes + _notes(contest, names),
        verdict=_verdict(contest, names, every),
    )


def _pairs_table(contest: Contest, names: dict[str, str]) -> Table:
    def cell(first: str, second: str) -> Cell:
        if not (pair := contest.pair(first, second))["n"]:
            return Cell("")
        p = "" if math.isnan(pair["p_holm"]) else p_text(pair["p_holm"]).replace(" ", "")
        return Cell("{wins}/{ties}/{losses}".format_map(pair), p)

    order = contest.order
    rows = [
        [Cell(names[spec]), *[Cell("")] * at, *(cell(spec, other) for other in order[at + 1 :])]
        for at, spec in enumerate(order[:-1])
    ]
    note = (
        "A cell counts the data sets on which its row wins, ties with and loses to its column. "
        "p is that of the exact signed-rank test, with Holm's correction."
    )
    header = ["method", *(names[spec] for spec in order[1:])]
    return Table(f"Wins, ties and losses: {title_of(contest)}", header, rows, [note])


def _verdict(contest: Contest, names: dict[str, str], every: list[Facts]) -> list[str]:
    best, *others = contest.order
    rival = next((f.reference for f in every if f.reference in others), None) or others[0]
    sentences = []
    if ranks := contest.mean_ranks:
        leaders = [names[spec] for spec in ranks if ranks[spec] == ranks[best]]
        sentences.append(
            f"Across {len(contest.keys)} data sets, {listed(leaders)} "
            f"{'share' if leaders[1:] else 'has'} the best mean rank on {contest.metric.title} "
            f"({ranks[best]:.2f} among {len(ranks)} methods)."
        )
    sentences.append(_comparison_text(contest, best, rival, names))
    if (own := every[0].own) and own in others and own != rival:
        sentences.append(_comparison_text(contest, own, best, names))
    n_pairs = sum(not math.isnan(pair["p_value"]) for pair in contest.pairs)
    if len(contest.keys) < (fewest := fewest_data_sets(max(n_pairs, 1))):
        need = f"{len(contest.specs)} methods need {fewest}"
        return [*sentences, f"So few data sets cannot show any difference: {need}."]
    relations: dict[str, list[str]] = {}
    for spec in (spec for spec in others if spec not in (rival, own)):
        relations.setdefault(_relation(contest, best, spec), []).append(names[spec])
    said = "; it ".join(f"{verb} {listed(them)}" for verb, them in relations.items())
    return sentences + ([f"Of the others, {names[best]} {said}."] if said else [])


def _relation(contest: Contest, first: str, second: str) -> str:
    if not contest.differ(first, second):
        return "cannot be told from"
    return "beats" if contest.pair(first, second)["leader"] == first else "loses to"


def _comparison_text(contest: Contest, first: str, second: str, names: dict[str, str]) -> str:
    pair, title = contest.pair(first, second), contest.metric.title
    if math.isnan(pair["p_value"]):
        return f"{names[first]} and {names[second]} share too few data sets for a test."
    text = (
        f"{names[first]} {_relation(contest, first, second)} {names[second]}: it wins on "
        f"{pair['wins']}, ties on {pair['ties']} and loses on {pair['losses']} "
        f"(adjusted {p_text(pair['p_holm'])})"
    )
    values = [pair["diff"], pair["ci_low"], pair["ci_high"]]
    if math.isnan(values[0]):
        return f"{text}."
    if pair["diff_kind"] == LOG_RATIO:
        size, low, high = (f"{math.exp(value):.3g}" for value in values)
        text += f", and its {title} is {size} times as large in the geometric mean"
    else:
        size, low, high = (f"{value:+.2g}" for value in values)
        text += f", and the mean difference in {title} is {size}"
    return text + (f" (95% interval {low} to {high})." if values[1] < values[2] else ".")


def _notes(contest: Contest, names: dict[str, str]) -> list[str]:
    notes = [
        "The verdict takes each data set as one observation: exact signed-rank tests that drop "
        "ties, with Holm's correction."
    ]
    if len(contest.ranks):
        p = friedman_p(contest.ranks.to_numpy()) if contest.ranks.shape[1] > 2 else math.nan
        friedman = "" if math.isnan(p) else f" Friedman's test of equal ranks gives {p_text(p)}."
        notes.append(f"Ranks are over {len(contest.ranks)} data sets, and 1 is best.{friedman}")
    for is_so, text in (
        (np.isinf, "Ranked last and counted as a loss where it gave no finite result"),
        (np.isnan, "Not compared where it did not run, or was cut down"),
    ):
        counts = zip(contest.specs, is_so(contest.losses).sum(axis=0))
        if cases := [f"{names[spec]} on {n} of the data sets" for spec, n in counts if n]:
            notes.append(f"{text}: {', '.join(cases)}.")
    return notes
