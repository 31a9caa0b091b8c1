"""Judges a runtime's outputs against expected ones. Each function gives a fault, or None."""

import numpy as np

from bench.zoo import cases
from bench.zoo.cases import Array, Tensors

DETECTION_OUTPUTS = ("boxes", "scores", "labels")
_MIN_OVERLAP = 0.98
_SPEECH_OUTPUT = "waveform"
_MAX_SPECTRUM_DB = 5  # another voice is 20 dB away


def tensor_fault(
    name: str, actual: Array, expected: Array, tolerance: float, steps: float = 0
) -> str | None:
    """Floats may differ by `tolerance` times the largest magnitude, and the rest by `steps`."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        wanted = f"{expected.dtype}{list(expected.shape)}"
        return f"{name} is {actual.dtype}{list(actual.shape)}, not {wanted}"
    error = np.abs(actual.astype(np.float64) - expected).max(initial=0)
    allowed = (
        tolerance * cases.largest_magnitude([expected]) if expected.dtype.kind == "f" else steps
    )
    return None if error <= allowed else f"{name} is off by {error:.3g} (allowed: {allowed:.3g})"


def _same_place(box: Array, others: Array) -> Array:
    """Which of `others` overlap `box` almost wholly. Boxes clipped to no area go by corners."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    common = sides.clip(0).prod(axis=1)
    union = (box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - common
    same_corners = np.isclose(others, box, rtol=1e-4).all(axis=1)
    return np.asarray(same_corners | ((common > 0) & (common >= _MIN_OVERLAP * union)))


def _unmatched_scores(ours: Tensors, theirs: Tensors, slack: float) -> list[float]:
    """The scores of our detections that have no partner of their own among theirs."""
    free = np.ones(len(theirs["scores"]), bool)
    unmatched = []
    for box, score, label in zip(*(ours[name] for name in DETECTION_OUTPUTS), strict=True):
        alike = (theirs["labels"] == label) & (np.abs(theirs["scores"] - score) <= slack)
        partners = np.flatnonzero(free & alike & _same_place(box, theirs["boxes"]))
        if partners.size:
            free[partners[0]] = False
        else:
            unmatched.append(float(score))
    return unmatched


def detections_fault(actual: Tensors, expected: Tensors, tolerance: float) -> str | None:
    """Compares as sets. Only a tie with the lowest expected score may be on one side alone."""
    slack = tolerance * cases.largest_magnitude([expected["scores"]])
    cut_off = float(expected["scores"].min(initial=np.inf))
    missing, extra = (
        sum(not abs(score - cut_off) <= slack for score in _unmatched_scores(*sides, slack))
        for sides in ((expected, actual), (actual, expected))
    )
    total = len(expected["scores"])
    return f"{missing} of {total} detections missing, {extra} extra" if missing or extra else None


def _spectrum(samples: Array) -> Array:
    """In dB for each band, over the louder frames."""
    frames = np.lib.stride_tricks.sliding_window_view(samples.ravel(), 64)[::32] * np.hanning(64)
    return np.asarray(20 * np.log10(np.percentile(np.abs(np.fft.rfft(frames)), 75, axis=0)))


def speech_fault(actual: Array, expected: Array) -> str | None:
    """For a synthesizer whose samples no two runtimes agree on."""
    if abs(actual.size - expected.size) > expected.size / 8:
        return f"the speech has {actual.size} samples, not {expected.size}"
    distance = np.abs(_spectrum(actual) - _spectrum(expected)).mean()
    return None if distance <= _MAX_SPECTRUM_DB else f"the spectrum is off by {distance:.1f} dB"


def outputs_fault(
    outputs: list[Array], expected: Tensors, tolerance: float, steps: float = 0
) -> str | None:
    """`outputs` are in the graph's order."""
    if len(outputs) != len(expected):
        return f"{len(outputs)} outputs, not {len(expected)}"
    actual = dict(zip(expected, outputs, strict=True))
    if list(expected) == [_SPEECH_OUTPUT]:
        return speech_fault(actual[_SPEECH_OUTPUT], expected[_SPEECH_OUTPUT])
    faults = []
    if all(name in expected for name in DETECTION_OUTPUTS):
        faults.append(detections_fault(actual, expected, tolerance))
        actual = {name: actual[name] for name in actual if name not in DETECTION_OUTPUTS}
    faults += [
        tensor_fault(name, actual[name], expected[name], tolerance, steps) for name in actual
    ]
    return next(filter(None, faults), None)
