"""Writes the models and inputs that the example programs run on into a folder.

ResNet-18 is assembled from timm's published weights, so that the examples need no PyTorch.
"""

import importlib.metadata
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import onnx
import skimage.data
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

from bench.zoo import cases, streams

WEIGHTS = "timm/resnet18.a1_in1k"
LABELS = "microsoft/resnet-50"  # its configuration lists ImageNet's classes
DETECTOR_CASE = Path("tests/cases/examples/detector")


class ResNet18:
    def __init__(self, weights: dict[str, cases.Array]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, name: str, *inputs: str, **attributes: int | list[int]) -> str:
        node = helper.make_node(operator, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return name

    def convolve(self, x: str, conv: str, norm: str, stride: int) -> str:
        pads = [self.weights[f"{conv}.weight"].shape[-1] // 2] * 4
        x = self.add("Conv", conv, x, f"{conv}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.add("BatchNormalization", norm, x, *(f"{norm}.{part}" for part in parts))

    def block(self, x: str, name: str) -> str:
        stride = 2 if f"{name}.downsample.0.weight" in self.weights else 1
        y = self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.convolve(self.add("Relu", f"{name}.act1", y), f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.add("Relu", f"{name}.act2", self.add("Add", f"{name}.sum", y, x))

    def model(self) -> onnx.ModelProto:
        x = self.add("Relu", "act1", self.convolve("image", "conv1", "bn1", 2))
        x = self.add("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for index in range(8):
            x = self.block(x, f"layer{index // 2 + 1}.{index % 2}")
        x = self.add("Flatten", "features", self.add("GlobalAveragePool", "pool", x))
        self.add("Gemm", "logits", x, "fc.weight", "fc.bias", transB=1)
        graph = helper.make_graph(
            self.nodes,
            "resnet18",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(array, name) for name, array in self.weights.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def write_classifier(folder: Path) -> None:
    labels = json.loads(Path(hf_hub_download(LABELS, "config.json")).read_text())["id2label"]
    weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors"))
    (folder / "labels.txt").write_text("".join(f"{labels[str(i)]}\n" for i in range(len(labels))))
    Image.fromarray(skimage.data.chelsea()).save(folder / "cat.jpg", quality=92)
    onnx.save(ResNet18(weights).model(), folder / "resnet18.onnx")


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)

    (discs,) = cases.read_tensors(cases.data_set(DETECTOR_CASE), "input").values()
    Image.fromarray(discs[0, :, :, ::-1]).save(folder / "discs.png")

    silero = importlib.metadata.distribution("silero-vad")
    shutil.copy(str(silero.locate_file("silero_vad/data/silero_vad.onnx")), folder)
    (streams.synthetic_speech() * 32767).astype(np.int16).tofile(folder / "speech.raw")

    try:
        write_classifier(folder)
    except OSError as error:
        print(f"cannot download ResNet-18 or its labels: {error}", file=sys.stderr)


if __name__ == "__main__":
    main()
