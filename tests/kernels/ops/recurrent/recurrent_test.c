/* RNN, GRU and LSTM. Expected values are ONNX Runtime's or the ONNX reference implementation's. */
#include "tests/kernels/ops/on_ref.h"

Test(recurrent, lengths_end_each_direction)
{
    GIVES("input x float32[3,2,1] = 0.5 0.9 0.4 -0.6 0.1 -0.1; const w float32[2,1,1] = 0.3 0.6;"
          "const r float32[2,1,1] = 0.7 0.6; const b float32[2,2] = 0.3 -0.1 0.1 -0.6; input n int32[2] = 3 2;"
          "input h float32[2,2,1] = 0.1 0 0.3 -0.1;"
          "y, l = RNN(x, w, r, b, n, h) hidden_size=1 direction='bidirectional';"
          "expect y float32[3,2,2,1] = 0.39693 0.438199 -0.408988 -0.376125 0.535519 0.315588 -0.390659 -0.725897 "
          "0.540501 0 -0.254296 0; expect l float32[2,2,1] = 0.540501 0.315588 -0.408988 -0.376125");
    REFUSES(INVALID_INPUT, "sequence_lens has the entry 3",
            "input x float32[2,1,1]; const w float32[1,1,1]; input n int32[1] = 3; y = RNN(x, w, w, , n); output y");
}

Test(recurrent, gru_applies_its_reset_where_asked)
{
    GIVES("input x float32[2,1,1] = -0.3 0; const w float32[1,6,1] = 0.3 -0.6 0.2 -0.3 0.5 0.2;"
          "const r float32[1,6,2] = 0 -0.9 -0.9 -0.5 0.1 0 0.7 -0.7 0.3 -0.2 0.3 -0.8;"
          "const b float32[1,12] = -0.2 -0.7 -0.3 -0.6 0.4 0.3 -0.8 -0.4 0.7 0.8 0.7 -0.7;"
          "y = GRU(x, w, r, b) hidden_size=2; expect y float32[2,1,1,2] = 0.55364 -0.307528 0.750911 -0.162073");
    GIVES("input x float32[2,1,1] = 0.9 -0.2; const w float32[1,6,1] = -0.7 0.4 -0.7 -0.9 0.7 -0.7;"
          "const r float32[1,6,2] = -0.2 0.7 -0.4 -0.4 -0.2 0.5 0.3 -0.4 -0.6 -0.1 0 -0.2;"
          "const b float32[1,12] = 0.3 -0.8 0.4 0.1 -0.9 0.3 0.6 -0.3 -0.1 0.1 -0.1 0;"
          "y = GRU(x, w, r, b) hidden_size=2 linear_before_reset=1 direction='reverse';"
          "expect y float32[2,1,1,2] = -0.230269 -0.131374 -0.209128 0.316416");
}

Test(recurrent, lstm_options)
{
    GIVES("input x float32[2,1,2] = 0.1 0.2 -0.4 -0.7; const w float32[1,4,2] = 0.7 -0.1 -0.5 0.9 0.1 -0.3 -0.6 -0.9;"
          "const r float32[1,4,1] = 0.2 0.2 0.8 0.9; input h float32[1,1,1] = 0.7; input c float32[1,1,1] = -0.8;"
          "const p float32[1,3] = -0.7 0.2 0.2; y, l, m = LSTM(x, w, r, , , h, c, p) hidden_size=1 clip=0.4;"
          "expect y float32[2,1,1,1] = -0.134328 0.0238916; expect l float32[1,1,1] = 0.0238916;"
          "expect m float32[1,1,1] = 0.0596042");
    GIVES("input x float32[2,1,2] = -0.6 0.7 0.8 -0.6; const w float32[1,4,2] = 0.3 -0.2 0.1 0.4 0 0.5 -0.4 -0.1;"
          "const r float32[1,4,1] = -0.7 0.3 -0.2 0.3;"
          "y = LSTM(x, w, r) hidden_size=1 input_forget=1 activations=['HardSigmoid','Softsign','ScaledTanh'] "
          "activation_alpha=[0.3,2.0] activation_beta=[0.4,0.7]; expect y float32[2,1,1,1] = 0.0288079 -0.0390921");
    GIVES("input x float32[2,2,1] = 0.9 -0.3 0.5 0.3; const w float32[1,4,1] = 0.5 0.1 -0.4 0.4;"
          "const r float32[1,4,1] = -0.3 0 0.1 -0.3; y = LSTM(x, w, r) hidden_size=1 layout=1;"
          "expect y float32[2,2,1,1] = 0.108537 0.0214019 0.0566344 0.0541179");
    REFUSES(INVALID_MODEL, "unknown function",
            "input x float32[1,1,1]; const w float32[1,1,1]; y = RNN(x, w, w) activations=['Gelu']; output y");
    REFUSES(INVALID_MODEL, "hidden_size is 2",
            "input x float32[1,1,1]; const w float32[1,1,1]; y = RNN(x, w, w) hidden_size=2; output y");
}

Test(recurrent, no_steps_keep_the_state)
{
    GIVES("input x float32[0,1,1]; const w float32[1,1,1]; input h float32[1,1,1] = 7; y, l = RNN(x, w, w, , , h);"
          "expect y float32[0,1,1,1]; expect l float32[1,1,1] = 7");
}

Test(recurrent, quantized_weights)
{
    GIVES("import com.microsoft 1; input x float32[1,1,2] = 0 1;"
          "const w int8[1,2,4] = -6 -17 -60 108 109 -80 -41 -91; const r int8[1,1,4] = -82 -125 -33 90;"
          "const s float32[1,4] = 0.01 0.02 0.005 0.01; const z int8[1,4] = 0 0 0 0;"
          "y = com.microsoft:DynamicQuantizeLSTM(x, w, r, , , , , , s, z, s, z) hidden_size=1;"
          "expect y float32[1,1,1,1] = -0.0827725");
}
