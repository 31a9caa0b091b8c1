/* PRT_FAMILY_RECURRENT: RNN, GRU and LSTM.
 *
 * With G gates in the order below: X [steps, batch, input_size], W [directions, G * hidden_size, input_size],
 * R [directions, G * hidden_size, hidden_size], B [directions, 2 * G * hidden_size] (W's bias, then R's), int32 lengths
 * [batch], states [directions, batch, hidden_size], peepholes [directions, 3 * hidden_size] (input, output, forget) and
 * Y [steps, directions, batch, hidden_size]. With batch_first, the batch axis of X, Y and the states is the first.
 * Inputs after R are optional, and so are outputs after Y. */
#ifndef PRT_KERNELS_OPS_RECURRENT_RECURRENT_H
#define PRT_KERNELS_OPS_RECURRENT_RECURRENT_H

#include <float.h>

#include "runtime/interface/operator.h"

enum {
    PRT_RECURRENT_X,
    PRT_RECURRENT_W,
    PRT_RECURRENT_R,
    PRT_RECURRENT_BIAS,
    PRT_RECURRENT_LENGTHS,
    PRT_RECURRENT_INITIAL_HIDDEN,
    PRT_RECURRENT_INITIAL_CELL,
    PRT_RECURRENT_PEEPHOLES
};
enum { PRT_RECURRENT_Y, PRT_RECURRENT_LAST_HIDDEN, PRT_RECURRENT_LAST_CELL };

typedef enum prt_recurrent_cell {
    PRT_CELL_RNN, /* one gate */
    PRT_CELL_GRU, /* update, reset, hidden */
    PRT_CELL_LSTM /* input, output, forget, cell */
} prt_recurrent_cell;

typedef enum prt_recurrent_direction {
    PRT_DIRECTION_FORWARD,
    PRT_DIRECTION_REVERSE,
    PRT_DIRECTION_BOTH
} prt_recurrent_direction;

typedef enum prt_gate_function {
    PRT_GATE_SIGMOID,
    PRT_GATE_TANH,
    PRT_GATE_RELU,
    PRT_GATE_AFFINE,
    PRT_GATE_LEAKY_RELU,
    PRT_GATE_THRESHOLDED_RELU,
    PRT_GATE_SCALED_TANH,
    PRT_GATE_HARD_SIGMOID,
    PRT_GATE_ELU,
    PRT_GATE_SOFTSIGN,
    PRT_GATE_SOFTPLUS
} prt_gate_function;

typedef struct prt_gate_activation {
    prt_gate_function function;
    float alpha, beta;
} prt_gate_activation;

/* How a row is rounded to 8 bits by its own range, which includes 0. */
typedef enum prt_range_rounding { PRT_NOT_ROUNDED, PRT_ROUNDED_SYMMETRIC, PRT_ROUNDED_ASYMMETRIC } prt_range_rounding;

/* The row becomes multiples of this. */
static inline float prt_rounding_step(prt_range_rounding rounding, float low, float high)
{
    const float step = rounding == PRT_ROUNDED_SYMMETRIC ? PRT_MAX(high, -low) / INT8_MAX : (high - low) / UINT8_MAX;

    return PRT_MAX(step, FLT_MIN);
}

typedef struct prt_recurrent_params {
    prt_recurrent_cell cell;
    prt_recurrent_direction direction;
    prt_gate_activation activations[2][3]; /* for each direction, the specification's f, g and h */
    bool has_default_activations;
    float clip; /* bounds the input of f and g; infinite if absent */
    bool batch_first;
    bool linear_before_reset; /* GRU */
    bool couple_input_forget; /* LSTM: the forget gate is one minus the input gate */
    int64_t hidden_size;      /* 0 if absent; use the geometry's */

    /* For the LSTMs of .tflite files. The cell state is bounded, and the hidden state may be rounded in each step to
     * hidden_scale times an integer from hidden_low to hidden_high. */
    float cell_limit;   /* infinite if absent */
    float hidden_scale; /* 0 if absent */
    float hidden_low, hidden_high;
    prt_range_rounding hidden_rounding; /* of an RNN's or LSTM's hidden state, as R multiplies it */
} prt_recurrent_params;

/* The private attributes that set those. The zero point is an int8's. */
#define PRT_CELL_LIMIT_ATTRIBUTE "__cell_limit"
#define PRT_HIDDEN_SCALE_ATTRIBUTE "__hidden_scale"
#define PRT_HIDDEN_ZERO_POINT_ATTRIBUTE "__hidden_zero_point"
#define PRT_HIDDEN_ROUNDING_ATTRIBUTE "__hidden_rounding"

typedef struct prt_recurrent_geometry {
    size_t steps, batch, directions, gates, input_size, hidden_size;
} prt_recurrent_geometry;

/* Refuses lengths, on the host, that are negative or exceed the steps. A length of 0 gives final states of zeros. */
PRT_MUST_USE prt_status prt_check_sequence_lengths(const prt_call *call);

/* com.microsoft's DynamicQuantizeLSTM, which is in no family, has W and R in 8 bits with their last two axes swapped.
 * Each has a scale and then a zero point, [directions] or [directions, G * hidden_size]. Activations stay in float. */
enum { PRT_RECURRENT_W_SCALE = PRT_RECURRENT_PEEPHOLES + 1, PRT_RECURRENT_R_SCALE = PRT_RECURRENT_W_SCALE + 2 };

/* Writes such weights as LSTM has them. */
void prt_dequantize_gate_weights(const prt_tensor *weights, const prt_tensor *scales, const prt_tensor *zero_points,
                                 prt_type type, void *values);

extern const prt_operator prt_operator_onnx_LSTM;

/* ---- For the operators themselves ---- */

prt_status prt_parse_recurrent(prt_parse *parse);

/* Checks every input but W and R, fills the geometry and describes the outputs. `hidden` is the size that R gives. */
PRT_MUST_USE prt_status prt_infer_recurrent_sequence(prt_call *call, int64_t hidden);

/* The reference kernel, with W and R as doubles. A NULL for either means that memory is exhausted. */
PRT_MUST_USE prt_status prt_run_recurrent_with(prt_call *call, const double *w, const double *r);

size_t prt_recurrent_reduction_length(const prt_call *call);

#endif
