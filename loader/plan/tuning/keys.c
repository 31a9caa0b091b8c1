/* The keys under which tuning keeps its choices. */
#include "loader/plan/tuning/keys.h"

#include "omitted_features.h"

#ifndef PRT_NO_CPUINFO
#include <cpuinfo.h>
#endif

#include "backends/routing.h"
#include "kernels/simd/processor.h"
#include "runtime/base/big_cores.h"
#include "xnnpack_identity.h"

static void add_numbers(prt_digest *digest, const uint64_t *numbers, size_t count)
{
    prt_digest_bytes(digest, numbers, count * sizeof *numbers);
}

#ifndef PRT_NO_CPUINFO
/* Where the cores differ, it also matters which of them may be used. */
static void add_known_cores(prt_digest *digest)
{
    prt_digest_text(digest, cpuinfo_get_package(0)->name);
    for (uint32_t i = 0; i < cpuinfo_get_uarchs_count(); i++) {
        const struct cpuinfo_uarch_info *kind = cpuinfo_get_uarch(i);

        prt_digest_number(digest, kind->uarch);
        prt_digest_number(digest, kind->core_count);
#if CPUINFO_ARCH_X86 || CPUINFO_ARCH_X86_64
        prt_digest_number(digest, kind->cpuid);
#elif CPUINFO_ARCH_ARM || CPUINFO_ARCH_ARM64
        prt_digest_number(digest, kind->midr);
#endif
    }
    if (cpuinfo_get_uarchs_count() > 1) {
        const prt_core_set allowed = prt_os_affinity();

        prt_digest_bytes(digest, allowed.bits, sizeof allowed.bits);
    }
}
#endif

/* Without cpuinfo, the big cores' numbers stand for their designs. The ID register is that of whichever core runs
 * the caller, so it counts only where they are alike. */
static void add_cores(prt_digest *digest)
{
#ifndef PRT_NO_CPUINFO
    if (cpuinfo_initialize()) {
        add_known_cores(digest);
        return;
    }
#endif
    const prt_core_set allowed = prt_os_affinity(), big = prt_big_cores_among(&allowed);

    prt_digest_bytes(digest, big.bits, sizeof big.bits);
    if (big.count == allowed.count)
        prt_digest_number(digest, prt_os_arm_core_id());
}

static void add_instructions(prt_digest *digest)
{
    prt_processor processor;

    if (prt_processor_detect(&processor, NULL) != PRT_OK)
        return;

    const uint64_t features[] = {sizeof(void *),        processor.has_dot_product,
                                 processor.has_i8mm,    processor.has_half_arithmetic,
                                 processor.is_in_order, prt_detect_host()};
    prt_digest_text(digest, prt_isa_name(processor.isa));
    add_numbers(digest, features, PRT_COUNT(features));
}

static void add_tensor(prt_digest *digest, const prt_tensor *tensor)
{
    prt_digest_number(digest, tensor ? tensor->type : PRT_UNDEFINED);
    if (tensor && tensor->kind == PRT_TENSOR)
        prt_digest_bytes(digest, tensor->shape.dims, tensor->shape.rank * sizeof *tensor->shape.dims);
}

static void add_graph(prt_digest *digest, const prt_graph *graph);

/* Only integers and words select kernels: strides, pads, groups and modes. */
static void add_attribute(prt_digest *digest, const prt_attribute *attribute)
{
    const bool has_integers = attribute->type == PRT_ATTRIBUTE_INT || attribute->type == PRT_ATTRIBUTE_INTS;

    prt_digest_text(digest, attribute->name);
    for (size_t i = 0; has_integers && i < attribute->count; i++)
        prt_digest_number(digest, (uint64_t)attribute->ints[i]);
    if (attribute->type == PRT_ATTRIBUTE_STRING && attribute->strings->length > 0)
        prt_digest_bytes(digest, attribute->strings->text, attribute->strings->length);
}

static void add_node(prt_digest *digest, const prt_graph *graph, const prt_node *node)
{
    prt_digest_text(digest, node->name);
    prt_digest_text(digest, node->op->name);
    prt_digest_number(digest, node->part_count);
    for (size_t i = 0; i < node->input_count + node->extra_count; i++) {
        prt_digest_number(digest, node->inputs[i]);
        add_tensor(digest, node->inputs[i] == PRT_NO_VALUE ? NULL : graph->values[node->inputs[i]].constant);
    }
    for (size_t i = 0; i < node->attribute_count; i++)
        add_attribute(digest, &node->attributes[i]);
    for (size_t i = 0; i < node->body_count; i++)
        add_graph(digest, &node->bodies[i]);
}

static void add_graph(prt_digest *digest, const prt_graph *graph)
{
    for (size_t id = 0; id < graph->id_count; id++)
        add_node(digest, graph, graph->cache->nodes[id].node);
    for (size_t i = 0; i < graph->output_count; i++)
        prt_digest_number(digest, graph->outputs[i]);
}

prt_cache_key prt_plan_key(const prt_plan *plan)
{
    const prt_options *options = &plan->options;
    const uint64_t settings[] = {options->precision, options->half_arithmetic, options->forbid_winograd,
                                 options->keep_subnormals};
    prt_cache_key key = prt_cache_begin_key("cpu-tuning");

    prt_digest_text(&key.digest, PRT_XNNPACK_IDENTITY);
    add_cores(&key.digest);
    add_instructions(&key.digest);
    add_numbers(&key.digest, settings, PRT_COUNT(settings));
    add_graph(&key.digest, &plan->graph);
    return key;
}

uint64_t prt_inputs_key(const prt_frame *frame)
{
    prt_digest digest = {0};

    prt_digest_number(&digest, frame->instance->threads.count);
    for (size_t i = 0; i < prt_frame_input_count(frame); i++) {
        if (!frame->inputs[i].is_set)
            continue;
        prt_digest_number(&digest, i);
        add_tensor(&digest, &frame->inputs[i].version.tensor);
    }
    for (size_t i = 0; i < frame->graph->output_count; i++) {
        const uint64_t demands[] = {frame->outputs[i].is_skipped, frame->outputs[i].keeps_last_position};

        add_numbers(&digest, demands, PRT_COUNT(demands));
    }
    return digest.words[1];
}

uint64_t prt_step_key(const prt_call *call)
{
    prt_digest digest = {0};

    prt_digest_number(&digest, call->node->id);
    prt_digest_text(&digest, call->node->name);
    for (size_t i = 0; i < call->input_count + call->node->extra_count; i++)
        add_tensor(&digest, call->inputs[i]);
    if (!call->deferred)
        add_tensor(&digest, call->outputs[0]);
    return digest.words[1];
}
