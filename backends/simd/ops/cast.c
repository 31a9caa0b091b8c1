/* Cast between the common types, in the layout that the input has. */
#include "backends/simd/blocks/block.h"
#include "backends/simd/layouts.h"

typedef struct cast_args {
    prt_span_cast cast;
    const char *source;
    char *target;
} cast_args;

static void cast_range(void *data, size_t worker, size_t first, size_t end)
{
    const cast_args *args = data;

    (void)worker;
    prt_cast_span(&args->cast, end - first, args->target + first * args->cast.target_size,
                  args->source + first * args->cast.source_size);
}

void prt_cast_tensor(const prt_step *step, const prt_tensor *source, const prt_tensor *target)
{
    const size_t count = prt_tensor_count(target);
    cast_args args = {.source = source->data, .target = target->data};

    prt_find_span_cast(prt_simd_isa(step), source->type, target->type, &args.cast);
    prt_simd_split(step, count, PRT_ALIGNMENT, count / PRT_CAST_PER_CYCLE, cast_range, &args);
}

static prt_status run_cast(prt_step *step)
{
    prt_cast_tensor(step, step->call.inputs[0], step->call.outputs[0]);
    return PRT_OK;
}

const char *prt_simd_claim_cast(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "cast", .run = run_cast};
    const prt_tensor *input = step->call.inputs[0];
    const prt_type to = step->call.outputs[0]->type;

    if (input->type != to && !(prt_type_in(input->type, PRT_SPAN_TYPES) && prt_type_in(to, PRT_SPAN_TYPES)))
        return "simd lacks this conversion";
    claim->kernel = &kernel;
    claim->inputs[0] = claim->outputs[0] = prt_layout_like(input);
    return NULL;
}

PRT_CLAIM(CAST, prt_simd_claim_cast);
