/* Prints the tables of docs/operators.md from the registry and the backends' claims. */
#include <stdio.h>
#include <string.h>

#include "backends/backends.h"
#include "bench/registry/lowerings.h"
#include "kernels/ops/elementwise/elementwise.h"
#include "kernels/ops/registry.h"
#include "runtime/interface/environment.h"

static const struct domain {
    prt_domain domain;
    const char *title;
} domains[] = {
    {PRT_DOMAIN_onnx, "The default domain"}, {PRT_DOMAIN_ml, "ai.onnx.ml"},
    {PRT_DOMAIN_preview, "ai.onnx.preview"}, {PRT_DOMAIN_tensorflow, "ai.onnx.converters.tensorflow"},
    {PRT_DOMAIN_microsoft, "com.microsoft"},
};

static void print_types(prt_type_set types)
{
    static const struct {
        prt_type_set types;
        const char *name;
    } groups[] = {
        {PRT_ALL_TYPES, "all"},
        {PRT_FLOAT_TYPES, "floats"},
        {PRT_INTEGER_TYPES, "integers"},
        {PRT_UNSIGNED_TYPES, "unsigned integers"},
        {PRT_SIGNED_TYPES, "signed integers"},
        {PRT_SMALL_FLOAT_TYPES, "small floats"},
        {PRT_SMALL_INTEGER_TYPES, "small integers"},
    };
    const char *separator = "";

    if (types == 0)
        printf("as specified");
    for (size_t i = 0; i < PRT_COUNT(groups) + PRT_TYPE_COUNT; i++) {
        const bool is_group = i < PRT_COUNT(groups);
        const prt_type_set part = is_group ? groups[i].types : PRT_TYPE(i - PRT_COUNT(groups));

        if ((types & part) != part)
            continue;
        printf("%s%s", separator, is_group ? groups[i].name : prt_type_name((prt_type)(i - PRT_COUNT(groups))));
        separator = ", ";
        types &= ~part;
    }
}

/* A node without attributes, but for a pool's window. Its first operand is an image, and any others are a constant 2.
 */
typedef struct sample {
    prt_node node;
    prt_step step;
    prt_environment environment;
    prt_tensor image, two, output;
    const prt_tensor *inputs[3];
    prt_tensor *outputs[1];
    double element[PRT_SLACK];
} sample;

/* False if the operator takes no such node of that type. */
static bool make_sample(const prt_operator *op, prt_type type, prt_region *region, sample *made)
{
    static const prt_value_id values[] = {0, 1, 2};
    static const int64_t lengths[] = {2, 2};
    static const prt_attribute window = {
        .name = "kernel_shape", .type = PRT_ATTRIBUTE_INTS, .count = 2, .ints = lengths};
    const size_t count = op->max_inputs == PRT_VARIADIC ? 2 : op->min_inputs;

    *made = (sample){
        .node = {.op = op, .opset = 29, .inputs = values, .input_count = count, .outputs = values, .output_count = 1},
        .environment = {.bind_memory = region, .scratch = region, .options = prt_options_or_defaults(NULL)},
        .image = prt_tensor_wrap(type, &(prt_shape){4, {1, 8, 8, 8}}, NULL),
        .two = prt_tensor_wrap(type, &(prt_shape){0}, made->element),
        .inputs = {&made->image, &made->two, &made->two},
        .outputs = {&made->output}};
    made->two.constness = PRT_CONSTANT;
    if (prt_type_in(type, PRT_NUMERIC_TYPES))
        prt_set_integer(&made->two, 0, 2);
    made->node.attributes = &window;
    if (count > PRT_COUNT(values))
        return false;
    if (prt_parse_node(&made->node, region, NULL) != PRT_OK) {
        made->node.attribute_count = 1; /* it may be a pool, which needs its window */
        if (prt_parse_node(&made->node, region, NULL) != PRT_OK)
            return false;
    }
    made->step.node = &made->node;
    if (op->family == PRT_FAMILY_ELEMENTWISE && prt_function_is_gated((prt_elementwise_function)op->subtype))
        made->inputs[1] = &made->image;
    made->step.call = (prt_call){.node = &made->node,
                                 .params = made->node.params,
                                 .inputs = made->inputs,
                                 .input_count = count,
                                 .outputs = made->outputs,
                                 .output_count = 1,
                                 .environment = &made->environment};
    return prt_infer(&made->step.call) == PRT_OK;
}

/* The elementwise operators check types in their shape rule, so that is asked. */
static prt_type_set types_of(const prt_operator *op, prt_region *region)
{
    prt_type_set types = op->types;
    sample trial;

    for (int type = 1; op->types == 0 && op->family == PRT_FAMILY_ELEMENTWISE && type < PRT_TYPE_COUNT; type++)
        if (make_sample(op, (prt_type)type, region, &trial))
            types |= PRT_TYPE(type);
    return types;
}

/* The operators for which neither the family nor a sample gives the right answer. */
static const struct exception {
    const prt_backend *backend;
    const char *operator_name;
    bool has_kernel;
} exceptions[] = {
    /* These work on each channel of a channels-last image, which the sample is not. */
    {&prt_backend_xnnpack, "PRelu", true},
    {&prt_backend_xnnpack, "ReduceMean", true},
    /* XNNPACK needs a quantized result, and resizes only linearly. */
    {&prt_backend_xnnpack, "ConvInteger", false},
    {&prt_backend_xnnpack, "MatMulInteger", false},
    {&prt_backend_xnnpack, "MatMulIntegerToFloat", false},
    {&prt_backend_xnnpack, "ResizeNearestNeighbor", false},
};

/* The host backends take only some functions of the widest families, so there they are offered a sample. */
static bool has_kernel(const prt_backend *backend, const prt_operator *op, prt_region *region)
{
    const prt_family family = op->view ? PRT_FAMILY_COPY : op->family;
    bool is_claimed = false;
    void *shared = NULL;

    for (size_t i = 0; i < PRT_COUNT(exceptions); i++)
        if (exceptions[i].backend == backend && strcmp(exceptions[i].operator_name, op->name) == 0)
            return exceptions[i].has_kernel;
    if (!backend->claims[family] || backend->memory ||
        (family != PRT_FAMILY_ELEMENTWISE && family != PRT_FAMILY_REDUCE && family != PRT_FAMILY_SOFTMAX &&
         family != PRT_FAMILY_POOL))
        return backend->claims[family];
    if (backend->open && backend->open(prt_options_or_defaults(NULL), &shared, NULL) != PRT_OK)
        return false;
    for (int type = 1; type < PRT_TYPE_COUNT && !is_claimed; type++) {
        prt_layout_request requests[4] = {{0}};
        sample trial;

        if (!make_sample(op, (prt_type)type, region, &trial))
            continue;
        trial.step.backend = backend;
        trial.step.shared = shared;
        is_claimed = !backend->claims[family](&trial.step, &(prt_claim){.inputs = requests + 1, .outputs = requests});
    }
    if (backend->close)
        backend->close(shared);
    return is_claimed;
}

/* Such an operator has no shape rule or kernel to ask. */
static void print_lowered(const prt_operator *op)
{
    const char *const *names = parts_of_lowering(op)->main;

    printf("| %s | %d+ | as specified | runs as ", op->name, PRT_MAX(op->since, 1));
    for (size_t i = 0; names[i]; i++)
        printf("%s%s", i > 0 ? ", " : "", names[i]);
    puts(" |");
}

static void print_operator(const prt_operator *op)
{
    static const prt_backend *const backends[] = {&prt_backend_xnnpack, &prt_backend_simd, &prt_backend_opencl};
    prt_region region = {.allocator = prt_default_allocator()};

    printf("| %s | %d+ | ", op->name, PRT_MAX(op->since, 1));
    print_types(types_of(op, &region));
    printf(" | ref");
    for (size_t i = 0; i < PRT_COUNT(backends); i++)
        if (has_kernel(backends[i], op, &region))
            printf(", %s", backends[i]->name);
    printf("%s |\n", op->view ? " (view)" : "");
    prt_region_release(&region);
}

int main(void)
{
    for (const struct domain *domain = domains; domain < domains + PRT_COUNT(domains); domain++) {
        printf("\n## %s\n\n| operator | opsets | first input's types | backends |\n|---|---|---|---|\n", domain->title);
        for (size_t i = 0; i < prt_operator_count; i++) {
            const prt_operator *op = prt_operators[i];

            if (op->domain != domain->domain)
                continue;
            if (op->lower && !op->infer)
                print_lowered(op);
            else
                print_operator(op);
        }
    }
    return fflush(stdout) != 0;
}
