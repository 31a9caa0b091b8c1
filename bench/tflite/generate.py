"""Makes the project's .tflite cases, with LiteRT's outputs as the expected values."""

import argparse
import re
from pathlib import Path

import tensorflow as tf

from bench.tflite import case
from bench.tflite.recipes import (
    arithmetic,
    assembled,
    control,
    custom,
    layers,
    models,
    movement,
    recurrent,
    sixteen_bits,
)

_MODULES = (
    layers,
    arithmetic,
    movement,
    assembled,
    recurrent,
    control,
    custom,
    models,
    sixteen_bits,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "recipes", nargs="*", help="patterns of MODULE.FUNCTION; the default is all"
    )
    options = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)  # so that sums have one order
    tf.config.threading.set_inter_op_parallelism_threads(1)
    for recipe in (recipe for module in _MODULES for recipe in module.RECIPES):
        if re.search("|".join(options.recipes), f"{recipe.__module__}.{recipe.__name__}"):
            for made in recipe():
                case.write(made, options.folder / made.group / made.name)
    (options.folder / "refused").mkdir(parents=True, exist_ok=True)
    for name, data in custom.refused_files().items():
        (options.folder / "refused" / f"{name}.tflite").write_bytes(data)


if __name__ == "__main__":
    main()
