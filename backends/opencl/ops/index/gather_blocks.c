/* GatherBlockQuantized. A table that the file has packed stays so on the device. */
#include "kernels/ops/blocks/gather_blocks.h"
#include "backends/opencl/gemm/gemm.h"

static bool has_packed_table(const prt_call *call)
{
    const prt_tensor *codes = call->inputs[PRT_GATHERED_CODES];

    return codes->lazy != NULL && prt_stored_elements(codes).data != NULL;
}

static prt_status upload_table(prt_step *step, void **packed)
{
    if (step->compact_inputs == 0)
        return PRT_OK;

    const prt_stored_matrix codes = prt_gathered_codes(&step->call, PRT_GATHERED_CODES);

    return prt_cl_memory.allocate(step->shared, codes.bytes, codes.data, packed, step->call.error);
}

static void declare_codes(prt_cl_builder *builder, const char *name, size_t input)
{
    const prt_step *step = builder->step;
    const prt_type type = prt_input(&step->call, input) ? prt_gathered_codes(&step->call, input).type : PRT_UINT8;
    const bool is_signed = prt_type_in(type, PRT_TYPE(PRT_INT8) | PRT_TYPE(PRT_INT4) | PRT_TYPE(PRT_INT2));
    prt_cl_slot slot = prt_cl_input(step, input);

    if (step->compact_inputs & PRT_INPUT(input))
        slot = (prt_cl_slot){.place = PRT_CL_BUFFER, .buffer = (cl_mem)step->packed};
    slot.stored = PRT_UINT8;
    prt_cl_write(builder, "#define %s_BITS %zu\n#define %s_SIGNED %d\n", name, prt_type_bits(type), name, is_signed);
    prt_cl_tensor(builder, name, slot);
}

static prt_status describe_gather_blocks(prt_step *step)
{
    const prt_call *call = &step->call;
    const prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);
    const prt_cl_gather_blocks_args args = {.count = geometry->count,
                                            .length = geometry->gathered.length,
                                            .inner = geometry->gathered.inner,
                                            .quantized_length = geometry->quantized.length,
                                            .quantized_inner = geometry->quantized.inner,
                                            .block_size = geometry->block_size,
                                            .blocks = geometry->blocks,
                                            .zero_point_blocks = geometry->zero_point_blocks,
                                            .has_zero_points = prt_input(call, PRT_GATHERED_ZERO_POINTS) != NULL,
                                            .zero_point = geometry->zero_point};
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_gather_blocks);
    builder.width = 1;
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    declare_codes(&builder, "codes", PRT_GATHERED_CODES);
    prt_cl_tensor(&builder, "indices", prt_cl_input(step, PRT_GATHERED_INDICES));
    prt_cl_tensor(&builder, "scales", prt_cl_input(step, PRT_GATHERED_SCALES));
    declare_codes(&builder, "zero_points", PRT_GATHERED_ZERO_POINTS);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_CHUNK, prt_tensor_count(call->outputs[0]), &args, sizeof args);
}

const char *prt_cl_claim_gather_blocks(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {
        .base = PRT_CL_BASE("gather_blocks", .run = prt_cl_run, .pack = upload_table, .unpack = prt_cl_unpack),
        .describe = describe_gather_blocks};
    const prt_axis_split *table = &PRT_GEOMETRY(&step->call, prt_gather_blocks_geometry)->gathered;

    if (table->outer * table->length * table->inner > INT32_MAX)
        return "the device kernel takes at most 2^31 codes";
    if (has_packed_table(&step->call)) {
        claim->inputs[PRT_GATHERED_CODES].layout = PRT_LAYOUT_UNREAD;
        claim->compact_inputs = PRT_INPUT(PRT_GATHERED_CODES);
    }
    return prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES | PRT_SMALL_INTEGER_TYPES);
}

PRT_CLAIM(GATHER_BLOCKS, prt_cl_claim_gather_blocks);
