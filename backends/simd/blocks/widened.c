/* A kernel that converts 16-bit floats, runs another kernel on the copies, and converts its results back. */
#include "backends/simd/blocks/widened.h"

#include <string.h>

#include "backends/backends.h"
#include "backends/simd/blocks/fold.h"
#include "backends/simd/layouts.h"

enum { MAX_TENSORS = 10 };

/* The step as the float32 kernel sees it. Tensors are counted over the inputs and then the outputs. */
typedef struct shadow_step {
    prt_step step;
    size_t count;
    const prt_tensor *originals[MAX_TENSORS];
    prt_tensor copies[MAX_TENSORS], *pointers[MAX_TENSORS], workspace;
    size_t offsets[MAX_TENSORS + 1]; /* of each copy in the workspace, and of the float32 kernel's part */
} shadow_step;

typedef struct widened_state {
    const prt_kernel *kernel;
    void *state;
    size_t workspace_bytes;
    bool is_in_place; /* input 0 and output 0 have one copy, which leaves more of the cache */
} widened_state;

static const prt_tensor *tensor_at(const prt_call *call, size_t index)
{
    return index < call->input_count ? call->inputs[index] : call->outputs[index - call->input_count];
}

static bool is_half(const prt_tensor *tensor)
{
    return tensor && prt_type_in(tensor->type, PRT_HALF_TYPES);
}

bool prt_has_half_tensors(const prt_step *step)
{
    for (size_t i = 0; i < step->call.input_count + step->call.output_count; i++)
        if (is_half(tensor_at(&step->call, i)))
            return true;
    return false;
}

static void make_shadow(const prt_step *step, shadow_step *shadow)
{
    shadow->step = *step;
    shadow->step.call.inputs = (const prt_tensor **)shadow->pointers;
    shadow->step.call.outputs = shadow->pointers + step->call.input_count;
    shadow->count = step->call.input_count + step->call.output_count;
    shadow->offsets[0] = 0;
    for (size_t i = 0; i < shadow->count; i++) {
        const prt_tensor *original = shadow->originals[i] = tensor_at(&step->call, i);
        prt_tensor *copy = &shadow->copies[i];

        shadow->pointers[i] = original ? copy : NULL;
        shadow->offsets[i + 1] = shadow->offsets[i];
        if (original)
            *copy = *original;
        if (!is_half(original))
            continue;
        copy->type = copy->stored = PRT_FLOAT32;
        copy->constness = PRT_DATA;
        copy->data = NULL;
        shadow->offsets[i + 1] =
            prt_saturating_add(shadow->offsets[i], prt_array_bytes(prt_divide_up(prt_tensor_count(copy), 2)));
    }
}

static const char *claim_shadow(const shadow_step *shadow, prt_claim *claim)
{
    return prt_backend_simd.claims[shadow->step.call.node->op->family](&shadow->step, claim);
}

/* The claim is made again, now that the tensors have the layouts that it asked for. */
static prt_status bind_widened(prt_step *step)
{
    widened_state *inner = PRT_STATE(step, widened_state);
    const prt_tensor *input = step->call.inputs[0], *output = step->call.outputs[0];
    prt_layout_request requests[MAX_TENSORS] = {0};
    prt_claim claim = {.inputs = requests, .outputs = requests + step->call.input_count};
    shadow_step shadow;

    make_shadow(step, &shadow);

    const char *reason = claim_shadow(&shadow, &claim);
    if (reason)
        return prt_fail(step->call.error, PRT_UNSUPPORTED, "%s", reason);
    PRT_ASSERT(!claim.kernel->pack && !claim.kernel->release);
    shadow.step.kernel = inner->kernel = claim.kernel;
    shadow.step.state = inner->state = prt_bind_memory(&step->call, 1, claim.kernel->state_size + 1);
    shadow.step.workspace_bytes = 0;
    inner->is_in_place = (claim.overwritable_inputs & PRT_INPUT(0)) && is_half(input) && is_half(output) &&
                         memcmp(input->strides, output->strides, input->shape.rank * sizeof *input->strides) == 0;
    if (!inner->state)
        return prt_out_of_memory(step->call.error);
    if (claim.kernel->bind)
        PRT_TRY(claim.kernel->bind(&shadow.step));
    inner->workspace_bytes = shadow.step.workspace_bytes;
    step->workspace_bytes = prt_saturating_add(shadow.offsets[shadow.count], inner->workspace_bytes);
    return step->workspace_bytes > PTRDIFF_MAX ? prt_out_of_memory(step->call.error) : PRT_OK;
}

static prt_status run_widened(prt_step *step)
{
    const widened_state *inner = PRT_STATE(step, widened_state);
    char *workspace = step->workspace->data;
    shadow_step shadow;

    make_shadow(step, &shadow);
    shadow.workspace = (prt_tensor){.data = workspace + shadow.offsets[shadow.count]};
    shadow.step.workspace = &shadow.workspace;
    shadow.step.workspace_bytes = inner->workspace_bytes;
    shadow.step.kernel = inner->kernel;
    shadow.step.state = inner->state;
    for (size_t i = 0; i < shadow.count; i++) {
        if (!is_half(shadow.originals[i]))
            continue;
        shadow.copies[i].data = workspace + shadow.offsets[i];
        if (i < step->call.input_count)
            prt_cast_tensor(step, shadow.originals[i], &shadow.copies[i]);
    }
    if (inner->is_in_place)
        shadow.copies[step->call.input_count].data = shadow.copies[0].data;
    PRT_TRY(inner->kernel->run(&shadow.step));
    for (size_t i = step->call.input_count; i < shadow.count; i++)
        if (is_half(shadow.originals[i]))
            prt_cast_tensor(step, &shadow.copies[i], shadow.originals[i]);
    return PRT_OK;
}

const char *prt_simd_claim_widened(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {
        .name = "widened", .state_size = sizeof(widened_state), .bind = bind_widened, .run = run_widened};
    const prt_call *call = &step->call;
    prt_claim inner = *claim;
    shadow_step shadow;

    if (call->node->epilogue || call->input_count + call->output_count > MAX_TENSORS)
        return "the simd kernel is for float32";
    make_shadow(step, &shadow);

    /* A copy has the strides of its original, so that must be dense. */
    const char *reason = claim_shadow(&shadow, &inner);
    for (size_t i = 0; i < call->input_count; i++)
        if (is_half(call->inputs[i]) && claim->inputs[i].layout == PRT_LAYOUT_ANY)
            claim->inputs[i] = prt_layout_like(call->inputs[i]);
    claim->kernel = &kernel;
    return reason;
}
