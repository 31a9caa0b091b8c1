"""Random numbers, losses and determinants."""

from bench.operators.entry import boolean, f32, f64, i32, i64, op

# Each runtime has a generator of its own, so only the scale of drawn values can agree.
_DRAWN = 2

ENTRIES = [
    *(
        op(name, shape=[300, 400], dtype=kind.number, tolerance=_DRAWN)
        for name in ("RandomUniform", "RandomNormal")
        for kind in (f32, f64)
    ),
    op("RandomUniformLike", f32(300, 400), tolerance=_DRAWN),
    op("RandomNormalLike", f32(1, 192, 600), tolerance=_DRAWN),
    op("Bernoulli", f32(300, 400).within(0, 1), tolerance=_DRAWN),
    op("Multinomial", f32(4, 32000), tolerance=32000),
    op("Multinomial", f32(1000, 10), sample_size=20, tolerance=10),
    op("Dropout", f32(1000, 1000)),
    op("Dropout", f32(1000, 1000), outputs=2),
    op("Dropout", f32(300, 400), 0.1, boolean.of(True), outputs=2, tolerance=_DRAWN),
    *(
        op(name, f32(*shape), index(shape[0], *shape[2:]).within(0, shape[1]), reduction=reduction)
        for name in ("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
        for shape, index, reduction in [
            ((256, 1000), i64, "mean"),
            ((50000, 2), i64, "none"),
            ((2, 21, 80, 80), i64, "sum"),
            ((16, 32000), i32, "mean"),
        ]
    ),
    op(
        "SoftmaxCrossEntropyLoss",
        f32(256, 1000),
        i64(256).within(0, 1000),
        f32(1000).within(1, 2),
        outputs=2,
    ),
    op(
        "NegativeLogLikelihoodLoss",
        f32(50000, 5),
        i64(50000).within(0, 5),
        f32(5).within(1, 2),
        ignore_index=1,
    ),
    *(
        op("Det", f32(count, size, size).within(-(size**-0.5), size**-0.5))
        for count, size in [(20000, 2), (10000, 3), (5000, 4), (200, 16), (8, 64)]
    ),
    op("Det", f32(200, 200).within(-0.2, 0.2)),
]
