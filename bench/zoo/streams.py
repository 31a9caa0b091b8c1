"""Drivers for the models that carry state from call to call, over any runtime."""

from collections.abc import Callable

import numpy as np

from bench.zoo.cases import Array, Tensors

Run = Callable[[Tensors], Tensors]

# "The history of the city begins with a small", in GPT-2's vocabulary.
PROMPT = (464, 2106, 286, 262, 1748, 6140, 351, 257, 1402)
CACHE_NAMES = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]
_EMPTY_CACHE = np.zeros((1, 12, 0, 64), np.float32)  # batch, heads, positions, head size

_SAMPLE_RATE = 16000
_CHUNK_SAMPLES = 512
_CONTEXT_SAMPLES = 64
_VOWEL_FORMANTS_HZ = ((730, 1090, 2440), (270, 2290, 3010), (570, 840, 2410), (530, 1840, 2480))


def decoder_inputs(tokens: list[int], cache: list[Array] | None = None) -> Tensors:
    """distilgpt2's inputs for the tokens that follow those in `cache`."""
    cache = cache or [_EMPTY_CACHE] * len(CACHE_NAMES)
    start = cache[0].shape[2]
    end = start + len(tokens)
    return {
        "input_ids": np.array([tokens], np.int64),
        "attention_mask": np.ones((1, end), np.int64),
        "position_ids": np.arange(start, end, dtype=np.int64)[np.newaxis],
        **{f"past.{name}": part for name, part in zip(CACHE_NAMES, cache, strict=True)},
    }


def decode(run: Run, count: int) -> tuple[list[int], Tensors]:
    """Continues the prompt greedily. Gives the new tokens and the inputs of the next step."""
    tokens: list[int] = []
    inputs = decoder_inputs(list(PROMPT))
    for _ in range(count):
        logits, *cache = run(inputs).values()
        tokens.append(int(logits[0, -1].argmax()))
        inputs = decoder_inputs(tokens[-1:], cache)
    return tokens, inputs


def _vowel(formants: tuple[int, ...], seconds: float) -> Array:
    """The harmonics of a falling pitch, shaped by a vowel's resonances."""
    count = int(seconds * _SAMPLE_RATE)
    pitch = np.linspace(150, 105, count)
    harmonics = np.arange(1, 30)[:, np.newaxis]
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 80) ** 2) for formant in formants)
    phase = 2 * np.pi * np.cumsum(pitch) / _SAMPLE_RATE
    wave: Array = (gains * np.sin(harmonics * phase) / np.sqrt(harmonics)).sum(axis=0)
    return np.asarray(0.4 * np.hanning(count) ** 0.5 * wave / np.abs(wave).max())


def synthetic_speech() -> Array:
    """Two seconds: a pause, four vowels and a pause, over faint seeded noise."""
    pause = np.zeros(_SAMPLE_RATE // 2)
    wave = np.concatenate([pause, *(_vowel(vowel, 0.25) for vowel in _VOWEL_FORMANTS_HZ), pause])
    noise = np.random.default_rng(0).normal(0, 0.002, wave.size)
    return np.asarray(wave + noise, np.float32)


def detect_speech(run: Run) -> list[tuple[Tensors, Tensors]]:
    """Feeds Silero VAD the synthetic speech in chunks. Gives each call's inputs and outputs."""
    wave = synthetic_speech()
    window = _CONTEXT_SAMPLES + _CHUNK_SAMPLES
    state: Array = np.zeros((2, 1, 128), np.float32)
    calls = []
    for start in range(0, wave.size - window, _CHUNK_SAMPLES):
        chunk = wave[np.newaxis, start : start + window]
        inputs = {"input": chunk, "state": state, "sr": np.array(_SAMPLE_RATE, np.int64)}
        outputs = run(inputs)
        _, state = outputs.values()
        calls.append((inputs, outputs))
    return calls
