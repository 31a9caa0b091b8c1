"""Fetches or exports zoo models, and records ONNX Runtime's outputs for them."""

import argparse
import importlib
import shutil
import sys
import time
from pathlib import Path

from bench.zoo import cases, catalog
from bench.zoo.oracle import Oracle


def write_expected(case: Path, contents: cases.Contents) -> None:
    oracle = Oracle(cases.model_file(case), optimize=contents.optimize)
    largest = 0.0
    for index, inputs in enumerate(contents.inputs):
        outputs = oracle.run(inputs)
        ordered_inputs = {name: inputs[name] for name in oracle.input_names}
        cases.write_tensors(cases.data_set(case, index), "input", ordered_inputs)
        cases.write_tensors(cases.data_set(case, index), "output", outputs)
        largest = max(largest, cases.largest_magnitude(outputs.values()))
    tolerance = contents.tolerance
    cases.write_settings(
        case, {"rtol": 0, "atol": tolerance * largest, "atol_of_largest": tolerance}
    )
    (case / "weights.txt").write_text(contents.weights + "\n")


def build_model(model: catalog.Model, build: Path) -> None:
    """Builds a missing case beside its final place, so an interrupted run leaves no half of one."""
    case = catalog.folder(build, model.name)
    if case.is_dir():
        return
    if model.source:
        build_model(catalog.MODELS[model.source], build)
    started = time.monotonic()
    staging = build / "zoo-staging" / model.name
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    module, function = model.recipe.split(".")
    recipe = getattr(importlib.import_module(f"{__package__}.{module}"), function)
    arguments = [catalog.folder(build, model.source)] if model.source else []
    contents = recipe(model, cases.model_file(staging), *arguments)
    write_expected(staging, contents)
    case.parent.mkdir(exist_ok=True)
    staging.rename(case)
    print(f"{case}: {contents.weights} ({time.monotonic() - started:.0f} s)", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("models", nargs="*", default=["all"], help="model or group names")
    options = parser.parse_args()
    failures = 0
    for model in catalog.select(options.models):
        try:
            build_model(model, options.build)
        except (
            Exception
        ) as error:  # exporters raise anything, and the other models are still of use
            print(f"{model.name}: not built: {type(error).__name__}: {error}", file=sys.stderr)
            failures += 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
