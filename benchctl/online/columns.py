"""Declare the columns of `benchctl online`."""

from benchctl.metrics.columns import Column
from benchctl.metrics.declared import ERROR, LOG10_ERROR, MSE


def _regret(name: str, heading: str = "", meaning: str = "", decimals: int = 1) -> Column:
    return Column(
        name,
        "number",
        "lower",
        heading=heading,
        decimals=decimals,
        meaning=meaning,
        uses_test_rows=False,
    )


SETTING = [
    Column("nodes", "whole", decimals=0),
    *(Column(name, "text") for name in ("topology", "partition", "loss")),
    Column("kappa"),
    Column("intercept", "flag", usual=True),
    Column("epochs", "whole", usual=1),
    Column("shuffle", "flag", usual=True),
    Column("wake", usual=1),
    Column("drop", usual=0),
    Column("delay", "whole", usual=0),
    Column("constraint", kind="text", usual=""),
    Column("directed", kind="flag", usual=False),
    Column("window", kind="whole"),
    Column("period"),
]
_AT_CHECKPOINTS = [
    _regret(
        "regret_nominal",
        "nominal regret",
        "the nodes' loss on their own samples, less the best fixed model's",
    ),
    _regret(
        "regret_global",
        "global regret",
        "the worst node's loss on all samples, less the best fixed model's",
    ),
    _regret(
        "regret_per_sample", "regret per sample", "global regret over the number of samples", 4
    ),
    Column("regret_is_bound", "flag"),
    Column("comparator_loss"),
    Column("comparator_gap"),
    Column("worst_error", direction="lower", low=0, high=1),
    Column("consensus_error", direction="lower", low=0, heading="consensus error"),
    Column("floats_sent", "whole", "lower", low=0, decimals=0),
    Column(
        "bits_sent",
        "whole",
        "lower",
        low=0,
        heading="bits sent",
        decimals=0,
        meaning="the size of all the messages of all nodes",
        uses_test_rows=False,
    ),
    Column("loss_queries", kind="whole", decimals=0),
    _regret(
        "regret_dynamic",
        "dynamic regret",
        "the loss on all samples, less each window's best model's",
    ),
    *map(Column, ("dynamic_gap", "path_length", "true_path_length")),
]
RESULTS = [
    Column("rounds", "whole", decimals=0),
    Column("spectral_gap", heading="spectral gap"),
    *_AT_CHECKPOINTS,
    Column("rounds_to_baseline", "whole", "lower", low=0, decimals=0),
]
CURVES = [Column("round", "whole", decimals=0), ERROR, LOG10_ERROR, MSE, *_AT_CHECKPOINTS]
