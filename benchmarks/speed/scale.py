"""Time and memory of whole commands on large input."""

from sklearn.datasets import dump_svmlight_file

from benchmarks.pages import prose, table
from benchmarks.speed.measure import (
    at_most,
    command,
    like_a9a,
    nonlinear,
    seconds,
    targets,
    write_dense,
)

NYSTROM = (
    "--test held --method klr-nystrom --tune 0 -g 0.0139 --scale none --max-memory 1G --jobs 1"
)
COMMANDS = {
    "1,000 nodes": "online a9a --nodes 1000",
    "wide": "online news20 --positive 1 --nodes 100 --tune 0",
    "exact": "klr a9a --method klr --tune 0 --max-memory 1G",
    "fewer": f"klr rows-100000 {NYSTROM}",
    "million": f"klr rows-1000000 {NYSTROM}",
    "online": "online a9a-x10 --test-size 0.1",
    "klr": "klr a9a-x10 --test-size 0.1 --method klr-nystrom --method logistic",
    "fpl": "fpl a9a-x10 --test-size 0.1 --tau 0.2",
}


def measure():
    write_dense("held", *nonlinear(20_000, seed=1))
    for n_rows in (10**5, 10**6):
        write_dense(f"rows-{n_rows}", *nonlinear(n_rows))
    dump_svmlight_file(*like_a9a(round(325_610 / 0.9)), "a9a-x10", zero_based=False)
    runs = {name: command(f"{line} --no-baseline") for name, line in COMMANDS.items()}
    assert all(run.rows["status"].eq("ok").all() for run in runs.values())
    fits = {name: run.rows["fit_seconds"].max() for name, run in runs.items()}
    yield "## Large input"
    yield prose("""Whole commands with `--no-baseline`, on all cores unless they say otherwise.
    `rows-N` has 18 standard normal features. `a9a-x10` has ten times a9a's training rows, each made
    from two of them. Under 1G, about half of the kernel blocks of 100,000 rows stay in memory, and
    those of 1,000,000 rows are computed again in each pass.""")
    yield targets(
        at_most("`online`, 1,000 nodes on a9a", runs["1,000 nodes"].peak_mb, 2048, " MB"),
        at_most("`online`, 100 nodes on news20", runs["wide"].peak_mb, 2048, " MB"),
        at_most("exact KLR on a9a", runs["exact"].peak_mb, 1024, " MB"),
        at_most("Nystrom KLR, 1,000,000 rows, rank 1,024", runs["million"].peak_mb, 1024, " MB"),
        at_most("the same fit's time over 100,000 rows'", fits["million"] / fits["fewer"], 12),
    )
    yield table(
        ["benchctl ...", "in all", "longest fit", "peak memory"],
        [
            [f"`{COMMANDS[name]}`", seconds(r.seconds), seconds(fits[name]), f"{r.peak_mb:,.0f} MB"]
            for name, r in runs.items()
        ],
    )
