"""`make reproduce`: run a family's experiments, and write its part of docs/results.md."""

import argparse
from importlib import import_module

from tests.pages import ROOT, prose, write_part
from tests.reproduce.study import Study

FAMILIES = ["online", "klr", "fpl"]
OPENING = [
    "# The articles' claims, and what we measure",
    prose("""`make reproduce` writes this page from the commands that it lists, verdicts included.
    It takes under an hour on two cores, and resumes where it stopped. `make reproduce-online`,
    `make reproduce-klr` and `make reproduce-fpl` write one part each, and `make smoke` runs small
    versions offline. Every run's full folder is under `results/reproduce/`."""),
    prose("""**These experiments are a reconstruction.** The papers' own settings and tables could
    not be recovered, nor could DOM's update formulas. A claim that does not hold here may hold for
    the authors' code and settings."""),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=FAMILIES)
    parser.add_argument("--smoke", action="store_true", help="small, on the bundled data")
    arguments = parser.parse_args()
    runs = ROOT / "results" / ("smoke" if arguments.smoke else "reproduce")
    pages = runs if arguments.smoke else ROOT / "docs"
    (pages / "img").mkdir(parents=True, exist_ok=True)
    for family in arguments.families:
        study = Study(family, arguments.smoke, runs, pages)
        blocks = [*import_module(f"tests.reproduce.{family}").report(study), *study.commands()]
        write_part(pages / "results.md", OPENING, FAMILIES, family, blocks)
    print(f"Wrote {pages / 'results.md'}")


if __name__ == "__main__":
    main()
