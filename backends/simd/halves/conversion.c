/* A reorder between float32 and halves. If the layout changes too, that is a second pass through the workspace. The
 * transposing micro-kernels are for floats, so that pass takes the floats where it can. */
#include "backends/simd/halves/halves.h"
#include "backends/simd/index/copy.h"
#include "backends/simd/index/stored_rows.h"

typedef enum passes { CONVERT, CONVERT_THEN_MOVE, MOVE_THEN_CONVERT } passes;

typedef struct conversion_state {
    passes order;
    prt_copy_plan move;
} conversion_state;

typedef struct conversion_args {
    const prt_step *step;
    const char *source;
    char *target;
} conversion_args;

static void convert_range(void *data, size_t worker, size_t first, size_t end)
{
    const conversion_args *args = data;
    const prt_type from = args->step->call.inputs[0]->stored, to = args->step->call.outputs[0]->stored;

    (void)worker;
    prt_convert_stored(prt_simd_isa(args->step), args->source + first * prt_type_size(from), from,
                       args->target + first * prt_type_size(to), to, end - first);
}

static void convert(const prt_step *step, const void *source, void *target)
{
    const size_t count = prt_tensor_count(step->call.outputs[0]);

    prt_simd_split(step, count, PRT_SPAN_GRAIN, 2 * count / PRT_ELEMENTWISE_PER_CYCLE, convert_range,
                   &(conversion_args){step, source, target});
}

static passes choose_passes(const prt_tensor *input, const prt_tensor *output)
{
    prt_tensor converted = *input;

    converted.stored = output->stored;
    if (prt_tensor_same_layout(&converted, output))
        return CONVERT;
    return input->stored == PRT_FLOAT16 && prt_tensor_is_dense(input) ? CONVERT_THEN_MOVE : MOVE_THEN_CONVERT;
}

static prt_status bind_conversion(prt_step *step)
{
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    conversion_state *state = PRT_STATE(step, conversion_state);
    prt_copy whole;

    state->order = choose_passes(input, output);
    step->workspace_bytes = 0;
    if (state->order == CONVERT)
        return PRT_OK;

    const prt_type moved = state->order == CONVERT_THEN_MOVE ? output->stored : input->stored;
    step->workspace_bytes = prt_tensor_count(output) * prt_type_size(moved);
    prt_copy_whole(input, output, &whole);
    return prt_plan_copy_of(step, &whole, moved, &state->move);
}

static prt_status run_conversion(prt_step *step)
{
    const conversion_state *state = PRT_STATE(step, conversion_state);
    const void *source = step->call.inputs[0]->data;
    void *target = step->call.outputs[0]->data;

    if (state->order == CONVERT) {
        convert(step, source, target);
    } else if (state->order == CONVERT_THEN_MOVE) {
        convert(step, source, step->workspace->data);
        prt_run_copy_plan(step, &state->move, step->workspace->data, target);
    } else {
        prt_run_copy_plan(step, &state->move, source, step->workspace->data);
        convert(step, step->workspace->data, target);
    }
    return PRT_OK;
}

const prt_kernel prt_simd_conversion = {
    .name = "convert", .state_size = sizeof(conversion_state), .bind = bind_conversion, .run = run_conversion};
