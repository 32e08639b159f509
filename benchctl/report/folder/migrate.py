"""Bring an older result folder to the current format, once, as it is opened.

No other module knows an older format. Format 1 declared no columns and stored no test scores.
"""

from dataclasses import replace

import pandas as pd

from benchctl.metrics.columns import Column
from benchctl.report.declared import Record

FORMAT_VERSION = 3

_TEXT = "dataset method spec name status message params scale topology partition loss kernel"
_WHOLE = "repeat seed n_train n_test n_iter threads nodes round rounds bin count n_collapsed"
_NUMBERS = "tau kappa threshold objective gap platt_a platt_b comparator_loss comparator_gap"
_FORMAT_1 = [
    *(Column(name, "text") for name in [*_TEXT.split(), "threshold_rule", "gap_precision"]),
    *(Column(name, "whole", decimals=0) for name in _WHOLE.split()),
    *map(Column, [*_NUMBERS.split(), "spectral_gap", "probability", "frequency", "tune_seconds"]),
    *(Column(name, "flag") for name in ("cached", "regret_is_bound")),
    *(Column(name, "flag", usual=True) for name in ("intercept", "shuffle")),
    *(
        Column(name, usual=usual)
        for name, usual in (("wake", 1), ("drop", 0), ("coef0", 0), ("delta", 0.05))
    ),
    *(
        Column(n, "whole", usual=u)
        for n, u in (("epochs", 1), ("delay", 0), ("degree", 3), ("rank", 256))
    ),
    *(Column(f"regret_{of}", heading=f"{of} regret", decimals=1) for of in ("nominal", "global")),
    *(Column(name, "whole", low=0, decimals=0) for name in ("floats_sent", "rounds_to_baseline")),
    Column("positive", "label"),
    Column("fit_seconds", heading="fit s", decimals=3),
    Column("worst_error", low=0, high=1),
    Column("consensus_error", low=0),
    Column("n_basis", "whole", heading="basis", decimals=0),
]
_SHOWN = {
    "online": ["error", "mse", "log10_error", "regret_global", "regret_nominal", "fit_seconds"],
    "klr": ["error", "log10_error", "log_loss", "ece", "auc", "n_basis", "fit_seconds"],
    "fpl": ["np_score", "fpr", "tpr", "tpr_at_tau", "partial_auc", "fit_seconds"],
}
_RANKED = {
    "online": ["regret_global", "regret_nominal", "error", "mse"],
    "klr": ["log_loss", "brier", "error", "auc"],
    "fpl": ["np_score", "tpr_at_tau", "partial_auc", "fpr", "tpr", "error"],
}
_FACTS_OF_2 = "folds n_rows n_features n_positive n_negative positive negative n_groups description"
_CUT_DOWN = r"(LIBSVM trained on a sample of [^.]*|one oob round[^.]*)"


def migrated_record(run: Record) -> Record:
    """Return the record with every key of the current format. A fact that it lacks is None."""
    for version, migrate in ((1, _to_2), (2, _to_3)):
        run = migrate(run) if run["format_version"] <= version else run
    return run


def migrated_table(name: str, table: pd.DataFrame, run: Record) -> pd.DataFrame:
    """Add the columns that the table's format lacked."""
    if "spec" in table and "name" not in table:
        table = table.assign(name=table["spec"])
    if name == "results" and "cut_down" not in table:
        cut_down = table["message"].str.findall(_CUT_DOWN).str.join("; ")
        table = table.assign(untuned=False, cut_down=cut_down)
    return table


def _to_2(run: Record) -> Record:
    family, declared = run["family"], {name: Column(name) for name in run["metrics"]}
    declared |= {column.name: column for column in _FORMAT_1}
    declared["tol"] = Column("tol", usual={"klr": 1e-6, "fpl": 1e-4}.get(family))

    def facts_of(facts: Record) -> Record:
        has_file = facts.get("test_size") is None
        split = {"split": "file" if has_file else "random", "same_test_rows": has_file}
        return dict.fromkeys(_FACTS_OF_2.split()) | split | facts

    run = {"other_inputs": {}, "methods": {}, "warnings": [], "reference": None} | run
    return run | {
        "shown": _SHOWN[family],
        "ranked": _RANKED[family],
        "metric": _RANKED[family][0],
        "baseline": "libsvm" if run["options"].get("baseline", True) else None,
        "declared": [
            replace(each, direction=run["metrics"].get(name)).declaration()
            for name, each in declared.items()
        ],
        "data": {name: facts_of(facts) for name, facts in run["data"].items()},
        "presented": [name for name in run["files"] if not name.endswith((".csv", ".json"))],
        "pictures": {},
    }


def _to_3(run: Record) -> Record:
    declared = [
        {key: value for key, value in entry.items() if key != "format_version"}
        | {"uses_test_rows": not entry["name"].startswith("regret")}
        for entry in run["declared"]
    ]
    added = [Column("untuned", "flag"), Column("cut_down", "text")]
    new_facts = {"n_test_in_training": 0, "keeps_copies_apart": False}
    views = run.get("views", [])
    return {key: value for key, value in run.items() if key not in ("baseline", "views")} | {
        "figure": [view for view in views if "x" in view],
        "table": [
            {"metric": v["table"], "where": v.get("where", {})} for v in views if "table" in v
        ],
        "declared": [*declared, *(column.declaration() for column in added)],
        "baselines": [*filter(None, [run["baseline"]])],
        "own_method": {"online": "dom", "klr": "klr", "fpl": "tau-fpl"}[run["family"]],
        "command_with_repeats": None,
        "data": {name: new_facts | _classes(facts) | facts for name, facts in run["data"].items()},
    }


def _classes(facts: Record) -> Record:
    if facts["positive"] is None:
        return {"classes": [], "class_rows": []}
    rows = [facts["n_negative"], facts["n_positive"]]
    return {"classes": [facts["negative"], facts["positive"]], "class_rows": rows}
