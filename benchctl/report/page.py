"""Render report.html as one file, with nothing to fetch."""

from typing import Any

from benchctl.data.labels import OTHER, label_text
from benchctl.metrics.columns import Column
from benchctl.report.declared import Record, columns_of
from benchctl.report.figures.points import Plot
from benchctl.report.results import Results
from benchctl.report.tables.cells import Table
from benchctl.report.template import embedded, rendered

_QUESTIONS = {
    "online": "Which method learns best while its nodes see only their own samples and neighbours?",
    "klr": "Which model classifies well and gives probabilities that can be trusted?",
    "fpl": "Which method catches the most positives within the limit on false positives?",
}
_OPEN_VERDICTS = 4
# Of the headings whose columns declare no meaning.
_MEANINGS = {
    "fit_seconds": "the seconds that the final fit took, without tuning",
    "n_basis": "the number of training rows that the model keeps, such as support vectors",
    "threads": "the threads of the final fit, which make its time hard to compare",
    "p": "the chance of so large a difference from the reference, if the two were equally good",
}


def render(
    found: Results,
    tables: list[Table],
    plots: list[Plot],
    pictures: dict[str, bytes],
    failures: list[str],
) -> bytes:
    run = found.run
    figures = [
        (plot, [embedded(pictures[name]) for name in names])
        for plot in plots
        if (names := [n for stem in plot.charts_by_stem() if (n := f"{stem}.png") in pictures])
    ]
    tables = sorted(tables, key=lambda table: (bool(table.key), table.is_named))
    judged = [table for table in tables if table.verdict and not table.is_named]
    n_across = sum(not table.key for table in judged)
    return rendered(
        "page.html",
        run=run,
        question=_QUESTIONS[run["family"]],
        metric=columns_of(run)[run["metric"]].title,
        meaning=columns_of(run)[run["metric"]].meaning,
        data={name: _about_data(facts, found, name) for name, facts in run["data"].items()},
        tables=tables,
        judged=judged,
        n_open=n_across or _OPEN_VERDICTS,
        headings=_headings(tables, run),
        figures=figures,
        warnings=[*run["warnings"], *failures],
    )


def _headings(tables: list[Table], run: Record) -> dict[str, str]:
    """Explain each heading that the tables of one setting have."""
    columns = {column.title: column for column in columns_of(run).values()}
    columns |= {"p": Column("p")}
    explained = {}
    for heading in dict.fromkeys(h for table in tables if table.key for h in table.header[1:]):
        column = columns[heading]
        meaning = column.meaning or _MEANINGS.get(column.name, f"{column.name} in results.csv")
        way = f"; {column.direction} is better" if column.direction else ""
        explained[heading] = meaning + way
    return explained


def _about_data(facts: Record, found: Results, name: str) -> str:
    rows = found.results[found.results["dataset"] == name]
    n_test = int(rows["n_test"].max())
    n_rows = facts["n_rows"] or int(rows["n_train"].max()) + n_test
    n_train = n_rows - n_test  # The column leaves out rows that are held out for a threshold.
    size = f"{n_rows:,} rows"
    size += f" of {facts['n_features']:,} features" if facts["n_features"] else ""
    n_repeats = rows["repeat"].nunique()
    split = _split(facts, n_train, n_test) + (f", {n_repeats} times over" if n_repeats > 1 else "")
    parts = [size, _classes(facts, rows["positive"].dropna().tolist()), split, facts["description"]]
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in parts if part)


def _classes(facts: Record, positives: list[Any]) -> str:
    if facts["classes"][2:]:
        rows = facts["class_rows"]
        return f"there are {len(rows):,} classes, of {min(rows):,} to {max(rows):,} rows"
    if facts["positive"] is None:
        if not positives:
            return "the targets are real numbers"
        return f"the positive class is {label_text(positives[0])}"
    negative = "all other labels" if facts["negative"] == OTHER else label_text(facts["negative"])
    return (
        f"the positive class is {label_text(facts['positive'])} ({facts['n_positive']:,} rows), "
        f"against {negative} ({facts['n_negative']:,})"
    )


def _split(facts: Record, n_train: int, n_test: int) -> str:
    way = {
        "file": "as given",
        "random": "at random",
        "group": f"by group, so that none of the {facts['n_groups'] or 0:,} is on both sides",
        "time": "by time, so that no training row is later than a test row",
    }[facts["split"]]
    if facts["folds"]:
        return f"they are split into {facts['folds']} folds {way}"
    return f"they are split {way}, into {n_train:,} training and {n_test:,} test rows"
