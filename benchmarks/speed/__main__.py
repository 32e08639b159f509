"""`make bench`: measure the named parts, or all, and write them into docs/speed.md."""

import compileall
import os
import re
import sys
import tempfile
from contextlib import chdir
from importlib import import_module

from benchmarks.pages import ROOT, prose, read_parts, table, write_part

PARTS = [
    "commands",
    "svm",
    "klr",
    "classes",
    "online",
    "fpl",
    "projection",
    "reader",
    "tables",
    "scale",
]
METHOD = [
    prose("""`make bench` writes this page, in about 35 minutes; `make bench PARTS="klr reader"`
    measures only those parts. It reads its data sets from `$BENCHCTL_DATA`, or downloads them."""),
    prose("""Each ratio compares wall times of one run, on one thread unless it says otherwise,
    without loading or compiling. Rivals take turns, and the median counts; fits of over ten seconds
    run once. Memory is the sampled peak of resident memory, summed over a command's processes.
    Timings on a shared machine move by 10 to 20%."""),
]


def overview(page):
    """Count each part's targets, so that the page leads with its answer."""
    rows, parts = [], read_parts(page)
    for text in (parts[name] for name in PARTS if name in parts):
        title = text.partition("\n")[0].removeprefix("## ")
        anchor = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
        rows.append([f"[{title}](#{anchor})", text.count("| met |"), text.count("**short**")])
    n_met, n_short = (sum(row[column] for row in rows) for column in (1, 2))
    answer = f"benchctl meets {n_met} of its {n_met + n_short} targets for speed and memory."
    return [answer, table(["part", "met", "short"], rows), *METHOD]


def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # As installing does. Under PYTHONDONTWRITEBYTECODE, every command would compile the source.
    compileall.compile_dir(ROOT / "benchctl", quiet=1)
    from benchmarks.speed.measure import machine

    for name in names:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            blocks = [*import_module(f"benchmarks.speed.{name}").measure(), machine()]
        print(*blocks, sep="\n\n", end="\n\n", flush=True)
        page, order = ROOT / "docs/speed.md", ["overview", *PARTS]
        write_part(page, ["# Speed"], order, name, blocks)
        write_part(page, ["# Speed"], order, "overview", overview(page))


if __name__ == "__main__":
    if os.environ.get("BENCHCTL_DATA"):
        os.environ["BENCHCTL_DATA"] = os.path.abspath(os.environ["BENCHCTL_DATA"])
    main(sys.argv[1:] or PARTS)
