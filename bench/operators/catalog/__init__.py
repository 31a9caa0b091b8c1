"""What the sweep times. Each module of this package is a group, and lists its ENTRIES."""

import importlib
import pkgutil

from bench.operators.entry import Entry


def groups() -> dict[str, list[Entry]]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: importlib.import_module(f"{__name__}.{name}").ENTRIES for name in names}
