"""Continues some prompts in another runtime, and prints a list of rtbench's `generation`."""

import argparse
import json
from pathlib import Path

import numpy as np

from bench.peers.decoding.interface import Decoder, generate


def open_decoder(options: argparse.Namespace) -> Decoder:
    """Each runtime has an environment of its own, so only the chosen one is imported."""
    if options.engine == "llama":
        from bench.peers.decoding.llama_decoder import LlamaDecoder

        return LlamaDecoder(options.model, options.threads)
    from bench.peers.decoding.ort_decoder import OrtDecoder

    return OrtDecoder(options.model, options.threads, shares_buffers=options.share_buffers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", choices=["onnxruntime", "llama"])
    parser.add_argument("model", type=Path, help="a zoo case's folder, or a GGUF file")
    parser.add_argument("prompts", type=Path, nargs="+", help=".npy files; the first is run warm")
    parser.add_argument("--generate", type=int, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--share-buffers", action="store_true", help="between past and present")
    options = parser.parse_args()
    decoder = open_decoder(options)
    prompts = [np.load(path)[0].tolist() for path in options.prompts]
    for _ in range(2):  # ONNX Runtime plans its memory in the first run, and allocates in the next
        generate(decoder, prompts[0], 2)
    print(json.dumps([generate(decoder, prompt, options.generate) for prompt in prompts]))


if __name__ == "__main__":
    main()
