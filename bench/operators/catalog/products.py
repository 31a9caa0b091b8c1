"""MatMul, Gemm, Einsum, ordinary convolutions and recurrent layers."""

from bench.operators.entry import Entry, Operand, f32, f64, i32, i64, op

_GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def _weights(*shape: int) -> Operand:
    return f32(*shape).within(-0.1, 0.1).constant()


def _conv(image: list[int], outputs: int, kernel: list[int], **attributes: object) -> Entry:
    """Padded by half the kernel."""
    inputs = (f32(*image), _weights(outputs, image[1], *kernel), _weights(outputs))
    pads = [length // 2 for length in kernel] * 2
    return op("Conv", *inputs, pads=pads).with_attributes(attributes)


def _recurrent(cell: str, shape: list[int], hidden: int, **attributes: object) -> Entry:
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    width = _GATES[cell] * hidden
    return op(
        cell,
        f32(*shape),
        _weights(directions, width, shape[2]),
        _weights(directions, width, hidden),
        _weights(directions, 2 * width),
        hidden_size=hidden,
    ).with_attributes(attributes)


_MATMUL = [
    op("MatMul", f32(128, 384), _weights(384, 1536)),
    op("MatMul", f32(512, 512), f32(512, 512)),
    op("MatMul", f32(197, 193), f32(193, 67)),
    op("MatMul", _weights(256, 256), f32(8, 256, 49)),
    op("MatMul", f32(12, 128, 32), f32(12, 32, 128)),
    op("MatMul", f32(20000, 3, 3), f32(20000, 3, 3)),
    op("MatMul", f32(20000, 4, 4), f32(20000, 4, 1)),
    op("MatMul", f32(2000, 16, 16), f32(2000, 16, 16)),
    op("MatMul", f32(4000, 1, 64), f32(4000, 64, 1)),
    op("MatMul", f32(40, 1, 8, 8), f32(1, 50, 8, 8)),
    op("MatMul", f32(100000, 3), _weights(3, 3)),
    op("MatMul", f32(1024, 1024), f32(1024)),
    op("MatMul", f32(1024, 1024), _weights(1024, 1)),
    op("MatMul", _weights(1024, 1024), f32(1024, 1)),
    op("MatMul", f32(4096, 256), _weights(256, 2)),
    op("MatMul", f32(50000, 8), f32(8, 1)),
    op("MatMul", f32(1024), f32(1024, 1024)),
    op("MatMul", f32(1, 1024), _weights(1024, 1000)),
    op("MatMul", f32(4, 1024), f32(1024, 1024)),
    op("MatMul", f32(4, 1024), _weights(1024, 1024)),
    op("MatMul", f32(1000000), f32(1000000), tolerance=1e-3),
    op("MatMul", f32(1024, 1), f32(1, 1024)),
    op("MatMul", f32(16, 20000), f32(20000, 16)),
    op("MatMul", f64(256, 256), f64(256, 256)),
    op("MatMul", f64(128, 512), f64(512, 512).constant()),
    op("MatMul", f64(512, 512), f64(512)),
    op("MatMul", f64(512), f64(512, 512)),
    op("MatMul", f64(5000, 3, 3), f64(5000, 3, 3)),
    op("MatMul", i32(128, 128), i32(128, 128)),
    op("MatMul", i64(128, 128), i64(128, 128)),
    op("MatMul", i64(512, 512), i64(512)),
    op("MatMul", i32(512, 512), i32(512)),
]

_GEMM = [
    op("Gemm", f32(64, 512), _weights(1000, 512), _weights(1000), transB=1),
    op("Gemm", f32(256, 256), f32(256, 256), transA=1),
    op("Gemm", f32(256, 256), f32(256, 256), transA=1, transB=1),
    op("Gemm", f32(1, 1024), f32(1024, 1024), transB=1),
    op("Gemm", f32(1024, 1024), f32(1024, 1), transA=1),
    op("Gemm", f32(8192, 32), f32(8192, 32), transA=1),
    op("Gemm", f32(256, 128), f32(128, 256), f32(256, 256), alpha=0.5, beta=0.25),
    op("Gemm", f64(128, 256), f64(256, 256), f64(256), transB=1),
]

_EINSUM = [
    op("Einsum", f32(1, 8, 128, 64), f32(1, 8, 128, 64), equation="bhid,bhjd->bhij"),
    op("Einsum", f32(1, 128, 8, 64), f32(1, 128, 8, 64), equation="bihd,bjhd->bhij"),
    op("Einsum", f32(1, 100, 256), f32(1, 256, 32, 32), equation="bqc,bchw->bqhw"),
    op("Einsum", f32(2, 64, 256), _weights(256, 8, 32), equation="bsd,dhk->bshk"),
    op("Einsum", f32(8, 14, 14, 64), _weights(14, 14, 64), equation="bhwc,wkc->bhwk"),
    op("Einsum", f32(4, 256, 96), f32(4, 256, 96), equation="bki,bkj->bij"),
    op("Einsum", f32(256, 256), f32(256, 256), equation="ij,jk"),
    op("Einsum", f32(4096, 128), f32(4096, 128), equation="bi,bi->b"),
    op("Einsum", f32(1024), f32(512), equation="i,j->ij"),
    op("Einsum", f32(256, 256), f32(256, 256), equation="ij,ij->ij"),
    op("Einsum", f32(256, 64), f32(32, 64, 64), f32(256, 64), equation="bi,kij,bj->bk"),
    op("Einsum", f32(64, 64, 64), equation="ijk->kji"),
    op("Einsum", f32(512, 1024), equation="ij->i"),
    op("Einsum", f32(512, 1024), equation="ij->j"),
    op("Einsum", f32(2000, 16, 16), equation="bii->b"),
    op("Einsum", f64(8, 64, 64), f64(8, 64, 64), equation="bki,bkj->bij"),
]

_CONV = [
    _conv([1, 64, 56, 56], 64, [3, 3]),
    _conv([1, 512, 7, 7], 512, [3, 3]),
    _conv([1, 64, 56, 56], 128, [3, 3], strides=[2, 2]),
    _conv([1, 64, 56, 56], 256, [1, 1]),
    _conv([1, 24, 57, 57], 58, [1, 1]),
    _conv([1, 256, 28, 28], 512, [1, 1], strides=[2, 2]),
    _conv([64, 256, 1, 1], 256, [1, 1]),
    _conv([1, 3, 224, 224], 32, [3, 3], strides=[2, 2]),
    _conv([1, 3, 224, 224], 64, [7, 7], strides=[2, 2]),
    _conv([8, 1, 28, 28], 32, [5, 5]),
    _conv([1, 32, 40, 40], 32, [5, 5]),
    _conv([1, 128, 17, 17], 128, [1, 7]),
    _conv([1, 64, 48, 48], 64, [3, 3], dilations=[4, 4]),
    _conv([1, 3, 128, 128], 16, [3, 3], dilations=[2, 2]),
    _conv([1, 80, 1000], 256, [3]),
    _conv([1, 1, 16000], 128, [10], strides=[5]),
    _conv([1, 1, 16000], 258, [256], strides=[128]),
    _conv([1, 32, 4000], 32, [7], dilations=[3]),
    _conv([1, 16, 16, 24, 24], 32, [3, 3, 3]),
    _conv([1, 1, 32, 32, 32], 16, [3, 3, 3]),
    _conv([1, 3, 8, 56, 56], 64, [3, 7, 7], strides=[1, 2, 2]),
    op("Conv", f32(1, 3, 224, 224), _weights(192, 3, 16, 16), strides=[16, 16]),
    op("Conv", f32(1, 128, 56, 56), _weights(128, 4, 3, 3), group=32, pads=[1] * 4),
    op("Conv", f32(1, 192, 28, 28), _weights(192, 24, 3, 3), group=8, pads=[1] * 4),
    op("Conv", f32(1, 240, 28, 28), _weights(60, 80, 1, 1), group=3),
    op("Conv", f32(1, 256, 200), _weights(256, 16, 41), group=16, pads=[20, 20]),
    op("Conv", f32(1, 128, 14, 14), f32(128, 128, 3, 3), pads=[1] * 4),
]

_RECURRENT = [
    _recurrent("LSTM", [64, 1, 128], 256),
    _recurrent("LSTM", [32, 16, 64], 128, direction="bidirectional"),
    _recurrent("LSTM", [1000, 1, 4], 8),
    _recurrent("LSTM", [1, 1, 512], 512),
    _recurrent("LSTM", [64, 4, 64], 100, clip=3.0),
    _recurrent("LSTM", [64, 1, 64], 64, activations=["HardSigmoid", "Tanh", "Tanh"]),
    _recurrent("GRU", [64, 1, 128], 256, linear_before_reset=1),
    _recurrent("GRU", [32, 16, 64], 128, direction="bidirectional"),
    _recurrent("GRU", [1000, 1, 4], 8),
    _recurrent("RNN", [128, 8, 64], 128),
    _recurrent("RNN", [128, 8, 64], 64, activations=["Relu"]),
]

ENTRIES = [*_MATMUL, *_GEMM, *_EINSUM, *_CONV, *_RECURRENT]
