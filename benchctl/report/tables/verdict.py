"""Say in a sentence or two under a table which method won, by how much, and how surely."""

import math

from benchctl.metrics.columns import Column
from benchctl.metrics.intervals import LEVEL
from benchctl.metrics.metric import tested_as
from benchctl.report.statistics.comparison import ORDERS, TEST_ROWS, UNEQUAL
from benchctl.report.tables.cells import listed, number, p_text
from benchctl.report.tables.facts import Facts, Row


def verdict(facts: Facts, metric: str) -> list[str]:
    ranking, reference, column = facts.ranking(metric), facts.reference, facts.columns[metric]
    if not ranking:
        return [f"No method has a value of {column.title} in every repeat."]
    if len(ranking) == 1:
        value = number(facts.mean(ranking[0], metric), column.decimals)
        sentences = [f"The only {column.title} is {facts.names[ranking[0]]}'s: {value}."]
    else:
        second = reference if reference and reference in ranking else ranking[1]
        first = next(spec for spec in ranking if spec != second)
        sentences = [_comparison_text(facts, first, second, metric)]
        if facts.own and facts.own in ranking and facts.own not in (first, second):
            sentences.append(_comparison_text(facts, facts.own, ranking[0], metric))
    if reference in ranking:
        sentences += _about_the_best(facts, ranking, metric)
    else:
        sentences += _about_reference(facts, ranking[0], metric)
    if untuned := [name for spec, name in facts.names.items() if spec in facts.untuned]:
        sentences.append(f"Untuned, and so at a disadvantage: {', '.join(untuned)}; see --grid.")
    return sentences


def _comparison_text(facts: Facts, first: str, second: str, metric: str) -> str:
    column, tested = facts.columns[metric], tested_as(facts.columns[metric])
    pair = facts.pairs.get((tested, first, second)) or facts.pairs.get((tested, second, first))
    column = facts.columns[tested] if pair else column
    ours, theirs = (facts.mean(spec, column.name) for spec in (first, second))
    one, other = (
        f"{facts.names[spec]} ({number(mean, column.decimals)})"
        for spec, mean in ((first, ours), (second, theirs))
    )
    opening = f"On {column.title}, {one}"
    if not pair or math.isnan(pair["p_value"]):
        size = _difference_text(abs(ours - theirs), column)
        side = "below" if ours < theirs else "above"
        relation = f"is {size} {side} {other}" if ours != theirs else f"equals {other}"
        return f"{opening} {relation}; {_why_untested(facts, pair)}."
    sign = 1 if pair["first"] == first else -1
    difference = sign * pair["diff"]
    low, high = sorted(sign * pair[end] for end in ("ci_low", "ci_high"))
    is_better = (difference < 0) == (column.direction == "lower")
    relation = "beats" if is_better else "loses to"
    if pair["basis"] == TEST_ROWS:  # which says nothing of other fits of the same methods
        opening = f"On {column.title}, the fitted model of {one}"
        relation = "is ahead of that of" if is_better else "is behind that of"
    if pair["p_holm"] > LEVEL:
        relation = "cannot be told from" + " that of" * (pair["basis"] == TEST_ROWS)
    ends = f"{_difference_text(low, column)} to {_difference_text(high, column)}"
    interval = "" if math.isnan(low) else f"95% interval {ends}, "
    p = p_text(pair["p_holm"])
    basis = f"the {TEST_ROWS}" if pair["basis"] == TEST_ROWS else pair["basis"]
    if pair["p_holm"] > LEVEL and low * high > 0:  # the interval alone would tell them apart
        other += ", once all pairs are allowed for"
    return (
        f"{opening} {relation} {other}: the difference is {_difference_text(difference, column)} "
        f"({interval}over {basis}; adjusted {p})."
    )


def _difference_text(value: float, column: Column) -> str:
    """Show two digits of a difference that the table's decimals would round away."""
    is_tiny = 0 < abs(value) < 0.5 * 10.0**-column.decimals
    return f"{value:.2g}" if is_tiny else number(value, column.decimals)


def _why_untested(facts: Facts, pair: Row | None) -> str:
    if pair and pair["test"]:
        return "the difference never varies, so it has no test"
    if pair and pair["basis"] == UNEQUAL:
        return "one of them had fewer rows or rounds, so that is not tested"
    if pair and pair["basis"] == ORDERS:
        return "one repeat gives no interval, so add --repeats 5 to learn if that is real"
    if not facts.has_scores:
        return "this folder holds no test scores, so that has no test; run the command again"
    return "that has no test over test rows; --repeats over drawn splits gives one"


def _about_reference(facts: Facts, best: str, metric: str) -> list[str]:
    """Compare a reference that lacks the metric with the best, on the first shown one both have."""
    if (reference := facts.reference) is None or reference == best:
        return []
    if reference in facts.incomplete:
        return [f"{facts.names[reference]} did not finish in every repeat."]
    for other in facts.run["shown"]:
        theirs, ours = (facts.mean(spec, other) for spec in (reference, best))
        if not math.isnan(theirs + ours):
            return [
                f"{facts.names[reference]} has no {facts.columns[metric].title}; its "
                f"{facts.columns[other].title} is {number(theirs)}, and that of "
                f"{facts.names[best]} {number(ours)}."
            ]
    return []


def _about_the_best(facts: Facts, ranking: list[str], metric: str) -> list[str]:
    marked = [
        facts.names[spec] for spec in ranking if facts.summary[spec, metric]["among_best"] is True
    ]
    if len(ranking) < 3 or not marked:
        return []
    if len(marked) == len(ranking):
        return ["No method is shown to be worse than another."]
    if not marked[1:]:
        return [f"Only {marked[0]} is among the best."]
    return [f"Among the best are {listed(marked)}."]
