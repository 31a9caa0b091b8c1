"""DFT and STFT."""

from bench.operators.entry import Entry, f32, op


def stft(batch: int, samples: int, length: int, hop: int, onesided: int = 1) -> Entry:
    return op("STFT", f32(batch, samples, 1), hop, f32(length).constant(), onesided=onesided)


ENTRIES = [
    stft(1, 16000, 400, 160),
    stft(1, 24000, 20, 5),
    stft(1, 32000, 512, 128),
    stft(2, 22050, 2048, 512),
    stft(1, 8000, 257, 100, onesided=0),
    op("STFT", f32(1, 16000, 2), 128, None, 256, onesided=0),
    *(op("DFT", f32(65536 // length, length, 1), onesided=1) for length in (8, 64, 1024, 65536)),
    *(op("DFT", f32(16, length, 2)) for length in (97, 360, 1009, 1331, 4096)),
    # At these lengths ONNX Runtime is itself 0.4% off from a float64 transform.
    op("DFT", f32(1, 16000, 1), tolerance=1e-2),
    op("DFT", f32(1, 10007, 2), tolerance=1e-2),
    op("DFT", f32(64, 512, 2), inverse=1),
    op("DFT", f32(64, 400, 1), 512, onesided=1),
    op("DFT", f32(4, 64, 64, 2), None, 1),
    op("DFT", f32(1, 16, 32, 32, 2), None, 2, inverse=1),
]
