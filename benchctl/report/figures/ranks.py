"""Make the critical-difference diagram of the methods' mean ranks across data sets."""

from itertools import combinations

import pandas as pd

from benchctl.metrics.metric import tested_as
from benchctl.report.declared import columns_of
from benchctl.report.figures.chart import Chart, Ranking
from benchctl.report.figures.points import Plot
from benchctl.report.figures.styles import Palette
from benchctl.report.naming import names_of
from benchctl.report.results import Results
from benchctl.report.statistics.across import Contest, contests
from benchctl.report.statistics.ranks import fewest_data_sets
from benchctl.report.tables.across import title_of


def ranks(found: Results, metric: str, palette: Palette) -> Plot | None:
    metric, names = tested_as(columns_of(found.run)[metric]), names_of(found.results)
    ranked = [each for each in contests(found.results, found.run, [metric]) if each.mean_ranks]
    if not ranked:
        return None
    styles = palette.styles(names.values())
    rankings = tuple(
        Ranking(
            title_of(contest),
            tuple(names[spec] for spec in contest.mean_ranks),
            tuple(contest.mean_ranks.values()),
            tuple(styles[names[spec]].colour for spec in contest.mean_ranks),
            tuple(contest.cliques()),
            _links(contest),
        )
        for contest in ranked
    )
    points = pd.DataFrame(
        contest.setting | {"metric": metric, "spec": spec, "name": names[spec], "mean_rank": rank}
        for contest in ranked
        for spec, rank in contest.mean_ranks.items()
    )
    caption = (
        f"Each method's mean rank on {ranked[0].metric.title} across the data sets; 1 is best. A "
        "bar joins methods of which no pair differs, by exact signed-rank tests with Holm's "
        "correction at the 5% level."
    )
    if any(each.links for each in rankings):
        caption += " A dotted line joins two more that do not differ, and only those two."
    if any(len(each.keys) < fewest_data_sets(len(each.pairs)) for each in ranked):
        caption += " With so few data sets, no test could tell any two apart."
    charts = [Chart(rankings=rankings[at : at + 4]) for at in range(0, len(rankings), 4)]
    return Plot("Mean ranks", caption, charts, points)


def _links(contest: Contest) -> tuple[tuple[int, int], ...]:
    """List the pairs that do not differ, and that a bar could join only by joining some that do."""
    order, bars = list(contest.mean_ranks), contest.cliques()
    return tuple(
        (first, last)
        for first, last in combinations(range(len(order)), 2)
        if not contest.differ(order[first], order[last])
        and not any(start <= first and last <= end for start, end in bars)
    )
