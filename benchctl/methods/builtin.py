"""Describe a built-in method without loading a numerical library, so that --help can show it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Builtin:
    name: str
    target: str  # module:Class, below the package
    parameters: str  # those that a SPEC may set; the class has their `domains`
    summary: str
    usual: int = 0  # its place among the methods that run when none is named; 0 for none
    is_for_tables: bool = False  # it is among those only where the data are a table
