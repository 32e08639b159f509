"""Read an experiment file. Its paths are relative to itself.

family = "klr"
data = ["heart_scale"]                      # or [[data]] tables, with `path` and their own options
method = ["klr", "methods/mine.py:Mine"]    # and any other option, under its Python name

[[run]]     # optional: a `name`, and options that take the place of those above
[[figure]]  # optional, as is [[table]]: what to draw, and of which `run`
[names]     # optional: what the tables call a path
[sha256]    # optional: each data set's hash, to tell when it has changed
"""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError
from benchctl.data.names import dataset_name
from benchctl.methods.spec import split_label
from benchctl.options import IN_MEMORY, OPTIONS
from benchctl.options.fields import DATA, SPLITS, TEXT, about, unnegated
from benchctl.options.klr import costs_of
from benchctl.report.views import VIEWS, View
from benchctl.runs.file_paths import Paths
from benchctl.runs.request import Request

FORMAT_VERSION = 2
ONLY_RUN = ""  # the name of the run of a file without [[run]]
_SHARED_RUN = "main"  # that of the options above every [[run]], if a figure or table needs it

_OF_FILE = ("format_version", "names", "sha256", "run", "figure", "table")
_OF_ALL_DATA = ("repeats", "folds", "seed", "train_rows")  # rows are paired by them
_NEW_IN_FORMAT_2 = [
    "isotonic",
    "beta",
    "venn-abers",
    "temperature",
    "constant",
    "klr-adaptive",
    "boosting",
]
_NEW_IN_FPL = [
    "pla",
    "pocket",
    "svm-sigmoid",
    "svm-warm",
    "platt",
    "logistic",
    "klr",
    "klr-nystrom",
]
_RUN_NAME = re.compile(r"(?!earlier$)\w[\w-]{0,99}")


def read_runs(path: Path, overrides: dict[str, Any]) -> dict[str, Request]:
    """Read each run of the file, by its name."""
    content = _content(path)
    shared = unnegated({key: value for key, value in content.items() if key not in _OF_FILE})
    with _errors_at(str(path)):
        runs = _runs(content)
        views = _views(content, list(runs))
    if not runs or ONLY_RUN in views:
        runs = {_SHARED_RUN if runs else ONLY_RUN: {}} | runs
    requests = {}
    for name, own in runs.items():
        with _errors_at(f"{path}: [[run]] {name}" if own else str(path)):
            request = _request(path, content, _with_shared(shared, own), overrides)
        named = [*views.get(name, ()), *(views.get(ONLY_RUN, ()) if name == _SHARED_RUN else ())]
        requests[name] = replace(request, views=named)
    company = [_label(spec) for each in requests.values() for spec in each.options.method]
    company = sorted(set(company) - {"all"}) if len(requests) > 1 else []
    return {name: replace(request, company=company) for name, request in requests.items()}


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    """Say where in the file an error is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _content(path: Path) -> dict[str, Any]:
    try:
        content = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give an experiment's .toml file") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML ({error}); mend it") from None
    version = content.get("format_version", FORMAT_VERSION)
    if not isinstance(version, int) or version > FORMAT_VERSION:
        raise InputError(f"{path}: format {version} is too new; upgrade benchctl")
    return content


def _tables(content: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = content.get(key, [])
    if not (isinstance(tables, list) and all(isinstance(each, dict) for each in tables)):
        raise InputError(f"{key} must be a list of tables; start each with the line [[{key}]]")
    return [unnegated(each) for each in tables]


def _refuse_unknown(keys: Iterable[str], known: list[str], what: str) -> None:
    for key in (key for key in keys if key not in known):
        close = difflib.get_close_matches(key.replace("-", "_"), known, n=1)
        remedy = f"did you mean {close[0]}?" if close else f"the keys are {', '.join(known)}"
        raise InputError(f"{what} has no key {key}; {remedy}")


def _runs(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    runs: dict[str, dict[str, Any]] = {}
    for values in _tables(content, "run"):
        name = values.pop("name", None)
        if not (isinstance(name, str) and _RUN_NAME.fullmatch(name)):
            raise InputError("each [[run]] needs a `name` for its folder; use letters, digits, _ -")
        if name.lower() in map(str.lower, runs):
            raise InputError(f"two runs are called {name}; rename one")
        if misplaced := values.keys() & {*_OF_FILE, "out"}:
            raise InputError(f"[[run]] {name}: {min(misplaced)} is for the whole file; move it out")
        runs[name] = values
    return runs


def _views(content: dict[str, Any], runs: list[str]) -> dict[str, list[View]]:
    """Read the figures and tables of each run. Those that name none are under `ONLY_RUN`."""
    views: dict[str, list[View]] = {}
    for kind in VIEWS:
        for number, values in enumerate(_tables(content, kind.key), 1):
            with _errors_at(f"[[{kind.key}]] {values.get('name', number)}"):
                _refuse_unknown(values, [*(each.name for each in fields(kind)), "run"], "it")
                if (run := values.pop("run", ONLY_RUN)) not in (ONLY_RUN, *runs):
                    raise InputError(f"no run is called {run}; give {', '.join(runs) or 'none'}")
                view = kind(**values)
                if view.stem.lower() in (v.stem.lower() for each in views.values() for v in each):
                    raise InputError("another figure or table has that name; rename one")
            views.setdefault(run, []).append(view)
    return views


def _with_shared(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Put a run's options over the shared ones. Its `data` may pick from the [[data]] above."""
    values = shared
    if "data" in own:
        tables = [each for each in _as_list(shared.get("data", [])) if isinstance(each, dict)]
        known = {str(each.get(key)): each for key in ("path", "name") for each in tables}
        picked = [known.get(e, e) if isinstance(e, str) else e for e in _as_list(own["data"])]
        own = own | {"data": picked}
    if own.keys() & {"cost", "lambda"}:
        values = {key: value for key, value in values.items() if key not in ("cost", "lambda")}
    return values | own


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _request(
    path: Path, content: dict[str, Any], values: dict[str, Any], overrides: dict[str, Any]
) -> Request:
    family, entries = values.pop("family", None), _as_list(values.pop("data", []))
    if not isinstance(family, str) or family not in OPTIONS:
        raise InputError('it needs `family = "klr"`, or "online" or "fpl"; add that')
    if family == "klr" and "lambda" in values:
        values["cost"] = costs_of(values.pop("lambda"), values.get("cost"))
    known = [each.name for each in fields(OPTIONS[family])]
    _refuse_unknown(values, [*known, "family", "data", *_OF_FILE], family)
    if content.get("format_version") == 1:
        values = _as_in_format_1(path, family, values)
    if IN_MEMORY in [*entries, values.get("test")]:
        raise InputError("its data were passed in memory; save them, and name the file here")
    paths = Paths(path, _text_table(content, "names"))
    options = OPTIONS[family](**paths.options(values) | overrides)
    data = _data(entries, family, paths)
    if len(data) == 1:  # its options are then the run's
        with _errors_at("[[data]]"):
            options = replace(options, **next(iter(data.values())))
        data = {name: {} for name in data}
    hashes = _text_table(content, "sha256")
    data_options = {source: own for source, own in data.items() if own}
    request = Request(family, list(data), options, paths.places, path, hashes, data_options)
    for source in request.data_options:
        with _errors_at(f"[[data]] {source}"):
            request.options_of(source)
    return request


def _data(entries: list[Any], family: str, paths: Paths) -> dict[str, dict[str, Any]]:
    """Read each data set's own options, by what the run calls it."""
    declared, data = fields(OPTIONS[family]), dict[str, dict[str, Any]]()
    own = [each.name for each in declared if about(each).heading in (DATA, SPLITS)]
    own = [name for name in own if name not in _OF_ALL_DATA]
    for entry in entries:
        values = unnegated(entry) if isinstance(entry, dict) else {"path": entry}
        written, alias = values.pop("path", None), values.pop("name", None)
        if not (TEXT.holds(written) and (alias is None or TEXT.holds(alias))):
            raise InputError(
                'data must be a list of paths or names, such as ["a9a"], or [[data]] tables that '
                "each have a `path`; mend it"
            )
        if shared := [each.name for each in declared if each.name in values.keys() - own]:
            raise InputError(
                f"[[data]] {written}: {shared[0]} is the same for all data sets of a run; move it "
                "above the first [[data]], or into a [[run]]"
            )
        _refuse_unknown(values, [*own, "path", "name"], f"[[data]] {written}")
        source = paths.name(written, alias)
        if source in data and isinstance(entry, dict):
            raise InputError(f"two data sets are called {dataset_name(source)}; give one a `name`")
        data.setdefault(source, paths.options(values))
    return data


def _label(spec: str) -> str:
    label, spec = split_label(spec, lambda _: False)
    return label or spec


def _as_in_format_1(path: Path, family: str, values: dict[str, Any]) -> dict[str, Any]:
    """Spell out the defaults that have changed since, so that the run gives the same table."""
    then: dict[str, Any] = {
        "keep_column": ["*"],
        "baseline_solver": "libsvm",
        "baseline_rows": 50_000,
    }
    has_groups_or_time = values.keys() & {"group_column", "time_column"}
    if not has_groups_or_time and values.get("split", "random") == "random":
        values = values | {"split": "rows"}
    if family == "klr":
        then["leave_out"] = _NEW_IN_FORMAT_2
    if family == "fpl":
        then["leave_out"] = _NEW_IN_FORMAT_2 + _NEW_IN_FPL
        then["threshold_rule"] = "oob"
        then |= {"baseline_rounds": 1} if values.get("baseline_solver") == "fast" else {}
        then |= {"umbrella_unit": "rows"} if "umbrella" in values.get("threshold_rule", ()) else {}
    if family == "online":
        then["first_line"] = "edge"
        values = values | {"tune_rows": 10**9}
        # What the release guessed is in the record beside the file.
        with suppress(OSError, ValueError, KeyError, TypeError):
            run = json.loads(path.with_name("run.json").read_bytes())
            if any("is taken for the counts" in text for text in run["warnings"]):
                then["first_line"] = "header"
            [positive] = {facts["positive"] for facts in run["data"].values()}
            then |= {"positive": positive} if values.get("loss") == "squared" else {}
    return then | values


def _text_table(content: dict[str, Any], key: str) -> dict[str, str]:
    table = content.get(key, {})
    if not (isinstance(table, dict) and all(isinstance(each, str) for each in table.values())):
        raise InputError(f"[{key}] must map names to text; options go above it")
    return table
