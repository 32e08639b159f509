"""Start the command, in a process that workers can be forked from."""

import gc
import os
import sys

from benchctl.base.environment import ONE_THREAD

# glibc's allocator keeps freed blocks and takes huge pages, which saves a tenth on large tables.
_MALLOC = {"hugetlb": 1, "mmap_threshold": 2**25, "trim_threshold": 2**26}


def main() -> None:
    os.environ.update(ONE_THREAD)
    # Workers are forked from it, and a method that walks a set must see one order in every run.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.environ["PYTHONHASHSEED"] = "0"
        tunables = (f"glibc.malloc.{name}={value}" for name, value in _MALLOC.items())
        os.environ.setdefault("GLIBC_TUNABLES", ":".join(tunables))
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    try:
        from benchctl.cli.app import app

        app(prog_name="benchctl")
    except KeyboardInterrupt:  # during the imports, before a command can report it
        sys.exit(130)
    finally:
        gc.freeze()  # spares the search for garbage at the exit


if __name__ == "__main__":
    main()
