"""Declare each measure of a model's test scores once, with its test.

`declared` and `decomposition` have the built-in ones, and importing this package registers them.
"""

from benchctl.metrics import declared, decomposition  # noqa: F401
