/* RNN, GRU and LSTM: one GEMM for the inputs of all time steps, and then a launch whose rounds run through them. */
#include "kernels/ops/recurrent/recurrent.h"

#include "backends/opencl/gemm/gemm.h"

_Static_assert(PRT_GATE_SIGMOID == 0 && PRT_GATE_TANH == 1 && PRT_GATE_SOFTPLUS == 10,
               "recurrent.cl has the same list");
_Static_assert(PRT_NOT_ROUNDED == 0 && PRT_ROUNDED_SYMMETRIC == 1, "recurrent.cl tests for these");

/* Operations, roughly: to load a vector of weights, and to finish one gate of a unit. */
enum { LOAD_COST = 4, GATE_COST = 64 };

static prt_cl_b_matrices input_weights(const prt_recurrent_geometry *geometry)
{
    return (prt_cl_b_matrices){.input = PRT_RECURRENT_W,
                               .taps = 1,
                               .k = geometry->input_size,
                               .n = geometry->directions * geometry->gates * geometry->hidden_size,
                               .strides = {.row = 1, .column = (int64_t)geometry->input_size}};
}

static prt_status pack_recurrent(prt_step *step, void **packed)
{
    const prt_cl_b_matrices matrices = input_weights(PRT_GEOMETRY(&step->call, prt_recurrent_geometry));

    return prt_cl_pack_constant(step, &matrices, packed);
}

static prt_cl_recurrent_args describe_cell(const prt_call *call)
{
    const prt_recurrent_params *params = PRT_PARAMS(call, prt_recurrent_params);
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(call, prt_recurrent_geometry);
    prt_cl_recurrent_args args = {.steps = (int)geometry->steps,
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
                                  .clip = params->clip,
                                  .cell_limit = params->cell_limit,
                                  .hidden_scale = params->hidden_scale,
                                  .hidden_low = params->hidden_low,
                                  .hidden_high = params->hidden_high};

    for (size_t i = 0; i < PRT_COUNT(args.activations); i++) {
        const prt_gate_activation *given = &params->activations[i / 3][i % 3];

        args.activations[i] = (prt_cl_activation){given->function, given->alpha, given->beta};
    }
    return args;
}

/* Shares the hidden units among work-groups, and the stages among rounds. */
static void cut_cell(prt_cl_builder *builder, size_t step_stages, prt_cl_recurrent_args *args)
{
    const prt_step *step = builder->step;
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(&step->call, prt_recurrent_geometry);
    const size_t hidden = geometry->hidden_size, width = builder->width, stages = 1 + geometry->steps * step_stages;
    const size_t pass_units = builder->launch.group_size * width, passes = prt_divide_up(hidden, pass_units);
    const uint64_t pass_cost = geometry->gates * (hidden * (width + LOAD_COST) + width * GATE_COST);
    const bool is_spread =
        prt_cl_spreads_cell(step, hidden, geometry->directions * geometry->batch, passes * pass_cost);
    const size_t segments = is_spread ? passes : 1;

    args->segments = (int)segments;
    args->segment_units = (int)(is_spread ? pass_units : hidden);
    args->stages = (int)stages;
    args->stages_per_round =
        (int)prt_cl_cut_steps(step, &builder->launch, segments, stages, passes / segments * pass_cost);
}

static prt_status add_sequences(prt_step *step, prt_cl_slot projected)
{
    const prt_recurrent_params *params = PRT_PARAMS(&step->call, prt_recurrent_params);
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(&step->call, prt_recurrent_geometry);
    const size_t sequences = geometry->directions * geometry->batch;
    const int64_t hidden = (int64_t)geometry->hidden_size;

    /* A GRU that resets its state before the product must have every unit's reset gate first. */
    const size_t step_stages = geometry->gates == 3 && !params->linear_before_reset ? 2 : 1;
    prt_cl_recurrent_args args = describe_cell(&step->call);
    prt_cl_slot lengths = prt_cl_input(step, PRT_RECURRENT_LENGTHS);
    prt_cl_builder builder;

    lengths.stored = PRT_INT32;
    prt_cl_begin(&builder, step, &prt_cl_file_recurrent);
    builder.width = prt_cl_cell_width(step, geometry->hidden_size, params->has_default_activations);
    cut_cell(&builder, step_stages, &args);
    prt_cl_define(&builder, "GATES", (int64_t)geometry->gates);
    prt_cl_define(&builder, "STEP_STAGES", (int64_t)step_stages);
    prt_cl_define(&builder, "ROUNDING", params->hidden_rounding);
    prt_cl_define(&builder, "HAS_DEFAULTS", params->has_default_activations);
    prt_cl_vector_tensor(&builder, "output", prt_cl_output(step, PRT_RECURRENT_Y), hidden);
    prt_cl_vector_tensor(&builder, "last_hidden", prt_cl_output(step, PRT_RECURRENT_LAST_HIDDEN), hidden);
    prt_cl_vector_tensor(&builder, "last_cell", prt_cl_output(step, PRT_RECURRENT_LAST_CELL), hidden);
    prt_cl_vector_tensor(&builder, "projected", projected, hidden);
    prt_cl_vector_tensor(&builder, "weights", prt_cl_input(step, PRT_RECURRENT_R), hidden);
    prt_cl_vector_tensor(&builder, "bias", prt_cl_input(step, PRT_RECURRENT_BIAS), hidden);
    prt_cl_tensor(&builder, "lengths", lengths);
    prt_cl_vector_tensor(&builder, "first_hidden", prt_cl_input(step, PRT_RECURRENT_INITIAL_HIDDEN), hidden);
    prt_cl_vector_tensor(&builder, "first_cell", prt_cl_input(step, PRT_RECURRENT_INITIAL_CELL), hidden);
    prt_cl_vector_tensor(&builder, "peepholes", prt_cl_input(step, PRT_RECURRENT_PEEPHOLES), hidden);

    const size_t row = prt_round_up(geometry->hidden_size, builder.width);

    prt_cl_vector_tensor(&builder, "memory", prt_cl_workspace(step, PRT_FLOAT32, 4 * sequences * row), (int64_t)row);
    prt_cl_fault(&builder, PRT_CL_BAD_SEQUENCE_LENGTH);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP, sequences * (size_t)args.segments, &args, sizeof args);
}

static prt_status describe_recurrent(prt_step *step)
{
    const prt_recurrent_geometry *geometry = PRT_GEOMETRY(&step->call, prt_recurrent_geometry);
    const prt_cl_b_matrices matrices = input_weights(geometry);
    const size_t m = geometry->steps * geometry->batch;
    prt_cl_gemm gemm = {.output = prt_cl_workspace(step, PRT_FLOAT32, m * matrices.n),
                        .a = prt_cl_input(step, PRT_RECURRENT_X),
                        .output_strides.row = (int64_t)matrices.n,
                        .a_strides.row = (int64_t)matrices.k,
                        .m = m,
                        .taps = 1,
                        .k = matrices.k};

    PRT_TRY(prt_cl_add_panels(step, &matrices, &gemm.b));
    PRT_TRY(prt_cl_add_gemm(step, &gemm));
    return add_sequences(step, gemm.output);
}

const char *prt_cl_claim_recurrent(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("recurrent", .run = prt_cl_run, .pack = pack_recurrent, .unpack = prt_cl_unpack),
        .describe = describe_recurrent};

    prt_cl_request_matrices(step, claim, PRT_RECURRENT_W, PRT_LAYOUT_CONTIGUOUS);
    claim->inputs[PRT_RECURRENT_R] =
        (prt_layout_request){.layout = PRT_LAYOUT_ORDER,
                             .stored = prt_cl_stored_type(step, step->call.inputs[PRT_RECURRENT_R]->type),
                             .order = {0, 2, 1}};
    return prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES | PRT_TYPE(PRT_INT32));
}

PRT_CLAIM(RECURRENT, prt_cl_claim_recurrent);
