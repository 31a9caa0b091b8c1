"""Writes decoder.onnx: a tiny language model with seeded weights and optimum's port names.

The ids that ONNX Runtime decodes after `PROMPT` go into tokens.txt.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from bench.zoo.cases import Array, Tensors

PROMPT = [3, 14, 15, 9, 26]
COUNT = 12
LAYERS, HEADS, HEAD_SIZE, VOCABULARY, POSITIONS = 2, 2, 8, 48, 32
WIDTH = HEADS * HEAD_SIZE
CACHES = [f"{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value")]
_LEAST_LEAD = 0.1  # of the best score over the next, so that rounding to half changes no token

# Gives the nodes that turn q, k and v of a layer into its `mixed`, all [batch, tokens, WIDTH].
Attend = Callable[[int], str]


def _constants() -> Tensors:
    random = np.random.default_rng(2)
    shapes = {
        "words": (VOCABULARY, WIDTH),
        "places": (POSITIONS, WIDTH),
        "head": (WIDTH, VOCABULARY),
    }
    shapes |= {f"w{part}{layer}": (WIDTH, WIDTH) for layer in range(LAYERS) for part in "qkvo"}
    floats = {
        name: random.normal(0, 0.3 if shape == (WIDTH, WIDTH) else 1, shape).astype("f")
        for name, shape in shapes.items()
    }
    floats |= {"seen": np.array(0, "f"), "hidden": np.array(-1e4, "f")}
    lists = {
        "second": [1],
        "middle": [1, 2],
        "heads": [0, 0, -1, HEAD_SIZE],
        "joined": [0, 0, WIDTH],
    }
    integers = {name: np.array(values) for name, values in lists.items()}
    return floats | integers | {"zero": np.array(0), "one": np.array(1)}


def layers(attend: Attend, first: str = "embedded", result: str = "logits") -> str:
    text = f"x0 = Identity({first})\n"
    for n in range(LAYERS):
        text += "".join(f"{part}{n} = MatMul(x{n}, w{part}{n})\n" for part in "qkv")
        text += f"""{attend(n)}
            out{n} = MatMul(mixed{n}, wo{n})  bent{n} = Tanh(out{n})  x{n + 1} = Add(x{n}, bent{n})
        """
    return text + f"{result} = MatMul(x{LAYERS}, head)\n"


def embed(ids: str = "input_ids", positions: str = "position_ids") -> str:
    return f"""word = Gather(words, {ids})  place = Gather(places, {positions})
        embedded = Add(word, place)
    """


def by_heads(n: int, middle: str) -> str:
    """`middle` turns qh, kh and vh of the layer into its `attended`, all with an axis of heads."""
    split = "".join(
        f"{part}s{n} = Reshape({part}{n}, heads)\n"
        f"{part}h{n} = Transpose<perm = [0, 2, 1, 3]>({part}s{n})\n"
        for part in "qkv"
    )
    return f"""{split} {middle}
        beside{n} = Transpose<perm = [0, 2, 1, 3]>(attended{n})
        mixed{n} = Reshape(beside{n}, joined)
    """


def appended(n: int, present: str = "present", mask: str = ", bias") -> str:
    return by_heads(
        n,
        f"""
        "{present}.{n}.key" = Concat<axis = 2>("past_key_values.{n}.key", kh{n})
        "{present}.{n}.value" = Concat<axis = 2>("past_key_values.{n}.value", vh{n})
        attended{n} = Attention(qh{n}, "{present}.{n}.key", "{present}.{n}.value"{mask})""",
    )


def cache_ports(prefix: str, length: str | int, head_size: str | int = HEAD_SIZE) -> str:
    shape = f"[batch, {HEADS}, {length}, {head_size}]"
    return ", ".join(f'float{shape} "{prefix}.{name}"' for name in CACHES)


def build(inputs: str, outputs: str, nodes: str, extra: Tensors | None = None) -> onnx.ModelProto:
    header = '<ir_version: 10, opset_import: ["" : 24, "com.microsoft" : 1]>'
    model = onnx.parser.parse_model(f"{header} decoder ({inputs}) => ({outputs}) {{ {nodes} }}")
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(value, name)
        for name, value in (_constants() | (extra or {})).items()
    )
    for node in model.graph.node:
        node.name = node.output[0]
    return model


def plain_decoder() -> onnx.ModelProto:
    bias = """
        total = Shape<start = 1>(attention_mask)  end = Squeeze(total)
        slots = Range(zero, end, one)
        new = Shape<start = 1>(input_ids)  count = Squeeze(new)  start = Sub(end, count)
        own = Range(start, end, one)  column = Unsqueeze(own, second)
        is_earlier = LessOrEqual(slots, column)
        is_token = Cast<to = 9>(attention_mask)  spread = Unsqueeze(is_token, middle)
        is_seen = And(is_earlier, spread)  bias = Where(is_seen, seen, hidden)
    """
    return build(
        "int64[batch, tokens] input_ids, int64[batch, total] attention_mask, "
        f"int64[batch, tokens] position_ids, {cache_ports('past_key_values', 'past')}",
        f"float[batch, tokens, {VOCABULARY}] logits, {cache_ports('present', 'total')}",
        embed() + bias + layers(appended),
    )


def decode(model: onnx.ModelProto, prompt: Array, mask: Array, fixed: Tensors) -> Array:
    """ONNX Runtime's greedy tokens, with the cache passed by hand."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    empty = np.zeros((len(prompt), HEADS, 0, HEAD_SIZE), "f")
    feeds = {f"past_key_values.{name}": empty for name in CACHES} | fixed
    ids, tokens = prompt, []
    for index in range(COUNT):
        positions = np.maximum(mask.cumsum(1) - 1, 0)[:, -ids.shape[1] :]
        feeds |= {"input_ids": ids, "attention_mask": mask, "position_ids": positions}
        feeds["use_cache_branch"] = np.array([index > 0])
        given = {port.name: feeds[port.name] for port in session.get_inputs()}
        logits, *presents = session.run(None, given)
        for port, value in zip(session.get_outputs()[1:], presents, strict=True):
            if value.size:
                feeds[port.name.replace("present", "past_key_values")] = value
        second, best = np.sort(logits[:, -1])[:, -2:].T
        assert (best - second).min() > _LEAST_LEAD, "a near-tie: choose another seed"
        ids = logits[:, -1:].argmax(2)
        mask = np.pad(mask, ((0, 0), (0, 1)), constant_values=1)
        tokens.append(ids)
    return np.concatenate(tokens, 1)


def main() -> None:
    model, prompt = plain_decoder(), np.array([PROMPT])
    onnx.save(model, Path(__file__).with_name("decoder.onnx"))
    tokens = decode(model, prompt, np.ones_like(prompt), {})
    np.savetxt(Path(__file__).with_name("tokens.txt"), tokens, "%d")


if __name__ == "__main__":
    main()
