"""Benchmark three families of learning algorithms beside LibSVM.

`__init__.pyi` lists the public names, and every module is private. The names load on first use,
so that `benchctl --help` imports no numerical library.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
