/* RNN, GRU and LSTM: one product for the inputs of all steps, and one launch for all the steps. */
#include "kernels/ops/recurrent/recurrent.h"

#include "backends/opencl/gemm/gemm.h"

_Static_assert(PRT_GATE_SIGMOID == 0 && PRT_GATE_TANH == 1 && PRT_GATE_SOFTPLUS == 10, "recurrent.cl goes by number");

static prt_cl_matrices input_weights(const prt_recurrent_geometry *geometry)
{
    return (prt_cl_matrices){.input = PRT_RECURRENT_W,
                             .taps = 1,
                             .depth = geometry->input_size,
                             .columns = geometry->directions * geometry->gates * geometry->hidden_size,
                             .strides = {.row = 1, .column = (int64_t)geometry->input_size}};
}

static prt_status pack_recurrent(prt_step *step, void **packed)
{
    const prt_cl_matrices matrices = input_weights(step->call.geometry);

    return prt_cl_pack_constant(step, &matrices, packed);
}

static prt_cl_recurrent_arguments describe_cell(const prt_call *call)
{
    const prt_recurrent_params *params = call->params;
    const prt_recurrent_geometry *geometry = call->geometry;
    prt_cl_recurrent_arguments arguments = {.steps = (int)geometry->steps,
                                            .batch = (int)geometry->batch,
                                            .directions = (int)geometry->directions,
                                            .hidden = (int)geometry->hidden_size,
                                            .reverses = params->direction == PRT_DIRECTION_REVERSE,
                                            .batch_first = params->batch_first,
                                            .couples_gates = params->couple_input_forget,
                                            .has_bias = prt_input(call, PRT_RECURRENT_BIAS) != NULL,
                                            .has_lengths = prt_input(call, PRT_RECURRENT_LENGTHS) != NULL,
                                            .has_hidden = prt_input(call, PRT_RECURRENT_INITIAL_HIDDEN) != NULL,
                                            .has_cell = prt_input(call, PRT_RECURRENT_INITIAL_CELL) != NULL,
                                            .has_peepholes = prt_input(call, PRT_RECURRENT_PEEPHOLES) != NULL,
                                            .keeps_hidden = prt_output(call, PRT_RECURRENT_LAST_HIDDEN) != NULL,
                                            .keeps_cell = prt_output(call, PRT_RECURRENT_LAST_CELL) != NULL,
                                            .clip = params->clip};

    for (size_t i = 0; i < PRT_COUNT(arguments.activations); i++) {
        const prt_gate_activation *given = &params->activations[i / 3][i % 3];

        arguments.activations[i] = (prt_cl_activation){given->function, given->alpha, given->beta};
    }
    return arguments;
}

static prt_status add_sequences(prt_step *step, prt_cl_slot projected)
{
    const prt_recurrent_params *params = step->call.params;
    const prt_recurrent_geometry *geometry = step->call.geometry;
    const prt_cl_recurrent_arguments arguments = describe_cell(&step->call);
    const size_t sequences = geometry->directions * geometry->batch;
    prt_cl_slot lengths = prt_cl_input(step, PRT_RECURRENT_LENGTHS);
    prt_cl_builder builder;

    lengths.stored = PRT_INT32;
    prt_cl_begin(&builder, step, &prt_cl_file_recurrent);
    prt_cl_define(&builder, "GATES", (int64_t)geometry->gates);
    prt_cl_define(&builder, "RESETS_LAST", params->linear_before_reset);
    prt_cl_define(&builder, "HAS_DEFAULTS", params->has_default_activations);
    prt_cl_tensor(&builder, "output", prt_cl_output(step, PRT_RECURRENT_Y));
    prt_cl_tensor(&builder, "last_hidden", prt_cl_output(step, PRT_RECURRENT_LAST_HIDDEN));
    prt_cl_tensor(&builder, "last_cell", prt_cl_output(step, PRT_RECURRENT_LAST_CELL));
    prt_cl_tensor(&builder, "projected", projected);
    prt_cl_tensor(&builder, "weights", prt_cl_input(step, PRT_RECURRENT_R));
    prt_cl_tensor(&builder, "bias", prt_cl_input(step, PRT_RECURRENT_BIAS));
    prt_cl_tensor(&builder, "lengths", lengths);
    prt_cl_tensor(&builder, "first_hidden", prt_cl_input(step, PRT_RECURRENT_INITIAL_HIDDEN));
    prt_cl_tensor(&builder, "first_cell", prt_cl_input(step, PRT_RECURRENT_INITIAL_CELL));
    prt_cl_tensor(&builder, "peepholes", prt_cl_input(step, PRT_RECURRENT_PEEPHOLES));
    prt_cl_tensor(
        &builder, "memory",
        prt_cl_workspace(step, PRT_FLOAT32, 4 * sequences * prt_round_up(geometry->hidden_size, builder.width)));
    prt_cl_fault(&builder, PRT_CL_BAD_SEQUENCE_LENGTH);
    return prt_cl_add_job(&builder, PRT_CL_EACH_GROUP, sequences, &arguments, sizeof arguments);
}

static prt_status describe_recurrent(prt_step *step)
{
    const prt_recurrent_geometry *geometry = step->call.geometry;
    const prt_cl_matrices matrices = input_weights(geometry);
    const size_t rows = geometry->steps * geometry->batch;
    prt_cl_product product = {.output = prt_cl_workspace(step, PRT_FLOAT32, rows * matrices.columns),
                              .left = prt_cl_input(step, PRT_RECURRENT_X),
                              .output_strides.row = (int64_t)matrices.columns,
                              .left_strides.row = (int64_t)matrices.depth,
                              .rows = rows,
                              .taps = 1,
                              .depth = matrices.depth};

    PRT_TRY(prt_cl_add_panels(step, &matrices, &product.right));
    PRT_TRY(prt_cl_add_product(step, &product));
    return add_sequences(step, product.output);
}

const char *prt_cl_claim_recurrent(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        PRT_CL_BASE("recurrent", .run = prt_cl_run, .pack = pack_recurrent, .unpack = prt_cl_unpack),
        describe_recurrent, false};

    prt_cl_request_matrices(step, claim, PRT_RECURRENT_W, PRT_LAYOUT_CONTIGUOUS);
    claim->inputs[PRT_RECURRENT_R] = (prt_layout_request){
        PRT_LAYOUT_ORDER, prt_cl_stored_type(step, step->call.inputs[PRT_RECURRENT_R]->type), {0, 2, 1}};
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES | PRT_TYPE(PRT_INT32));
}

PRT_CLAIM(RECURRENT, prt_cl_claim_recurrent);
