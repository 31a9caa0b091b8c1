"""The zoo's models and groups. Run as a program, it prints the named models that are not built."""

import argparse
import enum
from dataclasses import dataclass, replace
from pathlib import Path

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


class Exporter(enum.Enum):
    """Which of PyTorch's two exporters writes the file. Opset 23 has an operator for attention."""

    TORCHSCRIPT = enum.auto()
    DYNAMO = enum.auto()
    DYNAMO_OPSET_23 = enum.auto()


@dataclass(frozen=True)
class Model:
    """One entry of the zoo. `recipe` is `module.function` in this package, imported on use."""

    name: str
    recipe: str
    exporter: Exporter = Exporter.TORCHSCRIPT
    dynamic_batch: bool = False
    source: str | None = None  # the model that this one is made from

    @property
    def architecture(self) -> str:
        return self.name.removesuffix("_dynamo").removesuffix("_batched").removesuffix("_opset23")


def _classifiers(*names: str) -> list[Model]:
    return [Model(name, "vision.classifier") for name in names]


_EXPORTED_SPEED = [
    *_classifiers("resnet18", "mobilenetv2", "resnet50", "mobilenetv3_small"),
    *_classifiers("efficientnet_lite0", "shufflenetv2", "vit_tiny"),
    Model("lraspp", "vision.lraspp"),
]
_EXPORTED_TASKS = [
    Model("ssdlite", "detectors.ssdlite"),
    Model("efficientdet_lite0", "detectors.efficientdet_lite0"),
    Model("detr", "detectors.detr"),
    Model("distilgpt2", "sequences.distilgpt2"),
]

GROUPS: dict[str, list[Model]] = {
    "speed": [*_EXPORTED_SPEED, Model("minilm", "sequences.minilm")],
    "tasks": [*_EXPORTED_TASKS, Model("silero_vad", "sequences.silero_vad")],
    "int8": [
        Model("resnet18_qdq", "quantized.qdq_form", source="resnet18"),
        Model("resnet50_qdq", "quantized.qdq_form", source="resnet50"),
        Model("mobilenetv2_qop", "quantized.operator_form", source="mobilenetv2"),
        Model("minilm_dynq", "quantized.dynamic_form", source="minilm"),
    ],
    "others": [
        *_classifiers("convnext_atto", "densenet121", "regnet_y_400mf", "swin_tiny"),
        Model("lstm_tagger", "sequences.tagger"),
        Model("gru_tagger", "sequences.tagger"),
    ],
    "forms": [
        Model("minilm_fp16", "forms.half", source="minilm"),
        Model("minilm_int8", "sequences.minilm_int8", source="minilm"),
        Model("minilm_q4", "forms.four_bits", source="minilm"),
        Model("minilm_q4f16", "forms.half", source="minilm_q4"),
        Model("minilm_opset23", "sequences.minilm_exported", Exporter.DYNAMO_OPSET_23),
        # The int4 type needs opset 21, to which the quantizer does not convert a model.
        Model("minilm_q4a8", "forms.four_bits_and_int8_activations", source="minilm_opset23"),
        Model("minilm_q4dq", "forms.four_bits_dequantized", source="minilm_opset23"),
        Model("minilm_bnb4", "forms.normal_floats", source="minilm"),
        Model("minilm_optimized", "forms.optimized", source="minilm"),
        Model("resnet18_fp16", "forms.half", source="resnet18"),
        Model("mobilenetv2_fp16", "forms.half", source="mobilenetv2"),
        Model("vit_tiny_opset23", "vision.classifier", Exporter.DYNAMO_OPSET_23),
    ],
    "speech": [
        Model("whisper_encoder", "speech.whisper_encoder"),
        Model("whisper_decoder", "speech.whisper_decoder", source="whisper_encoder"),
        Model("piper", "speech.piper"),
        Model("kokoro_int8", "speech.kokoro"),
    ],
    "decoders": [
        Model("smollm2", "decoders.from_optimum"),
        Model("smollm2_int8", "decoders.eight_bits", source="smollm2"),
        Model("smollm2_q4", "forms.four_bits", source="smollm2"),
        Model("smollm2_genai_int4", "decoders.from_genai_builder", source="smollm2"),
        Model("smollm2_opset23", "decoders.exported", Exporter.DYNAMO_OPSET_23, source="smollm2"),
        Model(
            "whisper_decoder_with_past",
            "speech.whisper_decoder_with_past",
            source="whisper_decoder",
        ),
    ],
    "sections": [Model("kokoro_int8_sections", "speech.sections", source="kokoro_int8")],
    "batched": [
        Model(f"{name}_batched", "vision.classifier", dynamic_batch=True)
        for name in ("resnet18", "mobilenetv2", "vit_tiny")
    ],
    "dynamo": [
        replace(model, name=f"{model.name}_dynamo", exporter=Exporter.DYNAMO)
        for model in _EXPORTED_SPEED + _EXPORTED_TASKS
    ],
}
GROUPS["all"] = [model for group in GROUPS.values() for model in group]
MODELS = {model.name: model for model in GROUPS["all"]}


def select(names: list[str]) -> list[Model]:
    """The models that these model and group names stand for, in order and each once."""
    chosen: list[Model] = []
    for name in names:
        if name not in GROUPS and name not in MODELS:
            raise SystemExit(
                f'unknown model "{name}"\ngroups: {" ".join(GROUPS)}\nmodels: {" ".join(MODELS)}'
            )
        chosen += GROUPS.get(name) or [MODELS[name]]
    return list(dict.fromkeys(chosen))


def folder(build: Path, name: str) -> Path:
    return build / "zoo" / name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("models", nargs="+")
    options = parser.parse_args()
    names = [model.name for model in select(options.models)]
    print(*(name for name in names if not folder(options.build, name).is_dir()))


if __name__ == "__main__":
    main()
