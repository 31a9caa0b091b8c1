"""Writes the example's decoder in the other forms that exporters use, and ONNX Runtime's tokens.

The forms share its weights, and all but the merged one compute the same function, so the
example's tokens.txt holds for them too. This script has ONNX Runtime confirm that.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from bench.zoo.cases import Tensors
from examples.decoder import make_decoder as base
from examples.decoder.make_decoder import CACHES, HEAD_SIZE, HEADS, POSITIONS, VOCABULARY, WIDTH

FOLDER = Path(__file__).with_name("decoders")
LOGITS = f"float[batch, tokens, {VOCABULARY}] logits"
PASTS = base.cache_ports("past_key_values", "past")
PRESENTS = base.cache_ports("present", "total")


def one_token() -> onnx.ModelProto:
    """With 32-bit ids, logits in half, and token types that must be 0."""
    return base.build(
        "int32[1, 1] decoder_input_ids, int32[1, 1] token_type_ids, "
        f"int32[1] past_sequence_length, {PASTS}",
        f"float16[1, 1, {VOCABULARY}] logits, {PRESENTS}",
        "ids = Add(decoder_input_ids, token_type_ids)\n"
        + base.embed("ids", "past_sequence_length")
        + base.layers(lambda n: base.appended(n, mask=""), result="scores")
        + "logits = Cast<to = 10>(scores)",
    )


def grouped() -> onnx.ModelProto:
    """As from onnxruntime-genai's builder, which leaves the size of a head open."""

    def attend(n: int) -> str:
        return f"""mixed{n}, "present.{n}.key", "present.{n}.value" =
            com.microsoft.GroupQueryAttention<num_heads = {HEADS}, kv_num_heads = {HEADS}>(
                q{n}, k{n}, v{n}, "past_key_values.{n}.key", "past_key_values.{n}.value",
                seqlens_k, total_sequence_length)"""

    pasts = base.cache_ports("past_key_values", "past", "kv_cache_dim")
    return base.build(
        "int64[batch, tokens] input_ids, int64[batch, tokens] position_ids, int32[batch] seqlens_k,"
        f"int32 total_sequence_length, {pasts}",
        f"{LOGITS}, {base.cache_ports('present', 'total', 'kv_cache_dim')}",
        base.embed() + base.layers(attend),
    )


def scattered() -> onnx.ModelProto:
    def attend(n: int) -> str:
        writes = "".join(
            f'"present.{n}.{part}" = TensorScatter("past_key_values.{n}.{part}", {part[0]}h{n}, '
            "write_indices)\n"
            for part in ("key", "value")
        )
        return base.by_heads(
            n,
            f"""{writes} attended{n} = Attention<is_causal = 1>(
                qh{n}, "present.{n}.key", "present.{n}.value", "", "", "", nonpad_kv_seqlen)""",
        )

    return base.build(
        "int64[batch, tokens] input_ids, int64[tokens] cache_position, int64[batch] write_indices,"
        f"int64[batch] nonpad_kv_seqlen, {base.cache_ports('past_key_values', POSITIONS)}",
        f"{LOGITS}, {base.cache_ports('present', POSITIONS)}",
        base.embed(positions="cache_position") + base.layers(attend),
    )


def merged() -> onnx.ModelProto:
    """Its first branch makes a cache from the encoder's result, and the other only reads it."""

    def first_attend(n: int) -> str:
        return base.by_heads(
            n,
            f""""new.{n}.key" = Identity(kh{n})  "new.{n}.value" = Identity(vh{n})
            attended{n} = Attention<is_causal = 1>(qh{n}, kh{n}, vh{n})""",
        )

    def branch(name: str, memory: str, attend: base.Attend, nodes: str) -> str:
        results = ", ".join(f'"new.{cache}"' for cache in CACHES)
        return f"""{name} () => (scores, {results}, remembered) {{ {nodes}
            summary = ReduceMean({memory}, second)  informed = Add(embedded, summary)
            {base.layers(attend, "informed", "scores")} }}"""

    held = '"past_key_values.0.encoder.key"'
    first = branch(
        "first", "remembered", first_attend, "remembered = MatMul(encoder_hidden_states, wk0)"
    )
    cached = branch(
        "cached", held, lambda n: base.appended(n, "new", ""), "remembered = Identity(nothing)"
    )
    presents = ", ".join(f'"present.{cache}"' for cache in CACHES)
    return base.build(
        "int64[batch, tokens] input_ids, int64[batch, tokens] position_ids,"
        f"float[batch, frames, {WIDTH}] encoder_hidden_states, {PASTS},"
        f"float[batch, frames, {WIDTH}] {held}, bool[1] use_cache_branch",
        f'{LOGITS}, {PRESENTS}, float[batch, kept, {WIDTH}] "present.0.encoder.key"',
        f"""{base.embed()} logits, {presents}, "present.0.encoder.key" =
            If<then_branch = {cached}, else_branch = {first}>(use_cache_branch)""",
        {"nothing": np.zeros((1, 0, WIDTH), "f")},
    )


def confirm(model: onnx.ModelProto, sequence: list[int], slots: int) -> None:
    """Feeds the sequence one token at a time. Each token after the prompt must be the best."""
    session = onnxruntime.InferenceSession(model.SerializeToString())
    types = {port.name: port.type.tensor_type.elem_type for port in model.graph.input}
    caches = [np.zeros((1, HEADS, slots, HEAD_SIZE))] * len(CACHES)
    for place, token in enumerate(sequence[:-1]):
        feeds: dict[str, object] = {
            f"past_key_values.{name}": each for name, each in zip(CACHES, caches, strict=True)
        }
        feeds |= dict.fromkeys(["input_ids", "decoder_input_ids"], ((token,),))
        places = ["past_sequence_length", "seqlens_k", "cache_position", "write_indices"]
        feeds |= dict.fromkeys(places, (place,))
        feeds |= {"position_ids": [[place]], "token_type_ids": [[0]]}
        feeds |= {"total_sequence_length": place + 1, "nonpad_kv_seqlen": [place + 1]}
        given = {
            name: np.array(feeds[name], onnx.helper.tensor_dtype_to_np_dtype(number))
            for name, number in types.items()
        }
        logits, *caches = session.run(None, given)
        assert place + 1 < len(base.PROMPT) or logits.argmax() == sequence[place + 1]


def save_case(name: str, model: onnx.ModelProto, inputs: Tensors, fixed: Tensors) -> None:
    mask = inputs.get("attention_mask", np.ones_like(inputs["input_ids"]))
    np.savez(FOLDER / f"{name}.npz", allow_pickle=False, **inputs)
    np.savetxt(FOLDER / f"{name}.txt", base.decode(model, inputs["input_ids"], mask, fixed), "%d")


def main() -> None:
    onnxruntime.set_default_logger_severity(3)
    plain, prompt = base.plain_decoder(), np.array([base.PROMPT])
    sequence = [*base.PROMPT, *base.decode(plain, prompt, np.ones_like(prompt), {})[0]]
    for make, slots in ((one_token, 0), (grouped, 0), (scattered, POSITIONS)):
        confirm(make(), sequence, slots)
        onnx.save(make(), FOLDER / f"{make.__name__}.onnx")

    ids = np.array([base.PROMPT, [0, 0, 7, 40, 2]])
    save_case("padded", plain, {"input_ids": ids, "attention_mask": np.sign(ids)}, {})

    heard = {
        "encoder_hidden_states": np.random.default_rng(0).normal(size=(1, 3, WIDTH)).astype("f")
    }
    unknown = {"past_key_values.0.encoder.key": np.zeros((1, 3, WIDTH), "f")}
    onnx.save(merged(), FOLDER / "merged.onnx")
    save_case("merged", merged(), {"input_ids": prompt} | heard, heard | unknown)


if __name__ == "__main__":
    main()
