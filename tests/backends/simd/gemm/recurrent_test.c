/* RNN, GRU and LSTM. */
#include <stdio.h>

#include "tests/backends/simd/sweep.h"

static void expect_recurrent(uint64_t *seed, const char *name, int gates, const char *attributes, int trial)
{
    static const char *const directions[] = {"forward", "reverse", "bidirectional"};
    const int count = trial % 3 == 2 ? 2 : 1, size = DRAW(seed, 1, 7, 16, 64, 70), width = DRAW(seed, 1, 20);
    const bool batch_first = trial & 1, is_lstm = gates == 4;
    const int batch = trial & 2 ? 4 : 1;
    const char *kind = trial % 5 ? "const" : "input", *optional = is_lstm ? ", b, n, h, c" : ", b, n, h";
    char state[64];

    snprintf(state, sizeof state, "float32[%d,%d,%d]", batch_first ? batch : count, batch_first ? count : batch, size);
    expect_simd_kernel(
        "recurrent",
        model_from_text("input x float32[%d,%d,%d]; %s w float32[%d,%d,%d]; %s r float32[%d,%d,%d] ~ -0.2 0.2\n"
                        "const b float32[%d,%d]; input n int32[%d] = %s; input h %s; input c %s\n"
                        "y, last%s = %s(x, w, r%s) hidden_size=%d direction='%s' layout=%d %s; output y last %s",
                        batch_first ? batch : 5, batch_first ? 5 : batch, width, kind, count, gates * size, width, kind,
                        count, gates * size, size, count, 2 * gates * size, batch, batch == 1 ? "4" : "5 5 0 2", state,
                        state, is_lstm ? ", cell" : "", name, trial % 7 < 5 ? optional : "", size,
                        directions[trial % 3], batch_first, attributes, is_lstm ? "cell" : ""));
}

Test(simd_recurrent, cells_directions_layouts_and_lengths)
{
    uint64_t seed = 3;

    for (int trial = 0; trial < 14; trial++) {
        expect_recurrent(&seed, "LSTM", 4, "", trial);
        expect_recurrent(&seed, "GRU", 3, "", trial);
        expect_recurrent(&seed, "GRU", 3, "linear_before_reset=1", trial);
        expect_recurrent(&seed, "RNN", 1, "", trial);
    }
}

Test(simd_recurrent, activations_clip_and_coupled_gates)
{
    uint64_t seed = 5;

    for (int trial = 0; trial < 2; trial++) {
        expect_recurrent(&seed, "LSTM", 4, "clip=0.5 input_forget=1", trial + 1);
        expect_recurrent(&seed, "LSTM", 4, "activations=['HardSigmoid','Elu','ScaledTanh']", trial);
        expect_recurrent(&seed, "GRU", 3, "clip=0.75 activations=['Softplus','LeakyRelu']", trial);
        expect_recurrent(&seed, "RNN", 1, "activations=['Relu','Affine']", trial + 1);
    }
}

Test(simd_recurrent, peepholes)
{
    expect_simd_kernel("recurrent",
                       model_from_text("input x float32[4,3,5]; const w float32[2,76,5]; const r float32[2,76,19]\n"
                                       "const b float32[2,152]; input n int32[3] = 4 4 2; input h float32[2,3,19]\n"
                                       "input c float32[2,3,19]; const p float32[2,57]\n"
                                       "y = LSTM(x, w, r, b, n, h, c, p) hidden_size=19 direction='bidirectional'\n"
                                       "output y"));
}
