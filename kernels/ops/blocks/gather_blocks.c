/* GatherBlockQuantized. */
#include "kernels/ops/blocks/gather_blocks.h"

#include "kernels/ops/blocks/matmul_nbits.h"
#include "kernels/ops/common/axis_list.h"
#include "kernels/ops/common/expect.h"
#include "kernels/ops/index/gather.h"

typedef struct gather_blocks_params {
    int64_t gather_axis, quantize_axis;
    size_t bits, block_size;
} gather_blocks_params;

static prt_status parse_gather_blocks(prt_parse *parse)
{
    gather_blocks_params *params = parse->params;

    params->gather_axis = prt_attribute_int(parse, "gather_axis", 0);
    params->quantize_axis = prt_attribute_int(parse, "quantize_axis", 1);
    PRT_TRY(prt_parse_code_bits(parse, &params->bits));
    return prt_parse_count(parse, "block_size", 128, 1, &params->block_size);
}

/* `codes` is the shape of the data, in codes. */
static prt_status describe_blocks(prt_call *call, const prt_shape *codes, size_t codes_per_byte)
{
    const gather_blocks_params *params = PRT_PARAMS(call, gather_blocks_params);
    prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);
    prt_shape shape = *codes;
    size_t axis;

    PRT_TRY(prt_resolve_axis(call, params->quantize_axis, codes->rank, &axis));
    if (codes_per_byte > 1 && axis + 1 != codes->rank)
        return prt_fail(call->error, PRT_INVALID_MODEL, "codes in uint8 must be quantized along their last axis");
    geometry->quantized = prt_split_axes(codes, axis, axis + 1);
    geometry->block_size = params->block_size;
    geometry->blocks = prt_divide_up(geometry->quantized.length, params->block_size);
    geometry->zero_point_blocks = prt_round_up(geometry->blocks, codes_per_byte);
    shape.dims[axis] = (int64_t)geometry->blocks;
    PRT_TRY(prt_expect_type(call, PRT_GATHERED_SCALES, "scales", PRT_FLOAT_TYPES));
    PRT_TRY(prt_expect_shape(call, call->inputs[PRT_GATHERED_SCALES], "scales", &shape));
    shape.dims[axis] = (int64_t)(geometry->zero_point_blocks / codes_per_byte);
    return prt_expect_operand(call, PRT_GATHERED_ZERO_POINTS, "zero_points", &shape);
}

static prt_status infer_gather_blocks(prt_call *call)
{
    const gather_blocks_params *params = PRT_PARAMS(call, gather_blocks_params);
    const prt_shape *indices = &call->inputs[PRT_GATHERED_INDICES]->shape;
    const bool is_in_bytes = call->inputs[PRT_GATHERED_CODES]->type == PRT_UINT8;
    const size_t codes_per_byte = is_in_bytes ? 8 / params->bits : 1;
    prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);
    prt_shape codes = call->inputs[PRT_GATHERED_CODES]->shape, shape = {0};
    size_t axis, bytes;

    PRT_TRY(prt_expect_type(call, PRT_GATHERED_INDICES, "indices", PRT_INDEX_TYPES));
    PRT_TRY(prt_resolve_axis(call, params->gather_axis, codes.rank, &axis));
    PRT_TRY(prt_expect_rank(call, PRT_GATHERED_INDICES, "indices", 0, PRT_MAX_RANK + 1 - codes.rank));
    PRT_TRY(prt_shape_bytes(&codes, PRT_FLOAT32, &bytes, call->error)); /* so that the codes can be counted */
    codes.dims[codes.rank - 1] *= (int64_t)codes_per_byte;
    PRT_TRY(describe_blocks(call, &codes, codes_per_byte));
    geometry->gathered = prt_split_axes(&codes, axis, axis + 1);
    geometry->count = prt_shape_count(indices);
    geometry->bits = params->bits;
    geometry->zero_point = is_in_bytes ? 1 << (params->bits - 1) : 0;
    prt_shape_extend(&shape, &codes, 0, axis);
    prt_shape_extend(&shape, indices, 0, indices->rank);
    prt_shape_extend(&shape, &codes, axis + 1, codes.rank);
    return prt_set_output(call, 0, call->inputs[PRT_GATHERED_SCALES]->type, &shape);
}

prt_stored_matrix prt_gathered_codes(const prt_call *call, size_t input)
{
    const prt_tensor *tensor = prt_input(call, input);
    prt_stored_matrix codes = tensor ? prt_stored_elements(tensor) : (prt_stored_matrix){0};

    if (tensor && tensor->type == PRT_UINT8)
        codes.type = prt_code_type(PRT_GEOMETRY(call, prt_gather_blocks_geometry)->bits);
    return codes;
}

/* Dequantizes codes from `source` on, as far as they share a scale but at most `limit`. Returns how many. */
static size_t dequantize_run(const prt_call *call, size_t source, size_t limit, size_t target)
{
    enum { MAX_RUN = 128 };
    const prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);
    const prt_axis_split *axis = &geometry->quantized;
    const prt_stored_matrix codes = prt_gathered_codes(call, PRT_GATHERED_CODES);
    const prt_stored_matrix zero_points = prt_gathered_codes(call, PRT_GATHERED_ZERO_POINTS);
    const size_t inner = source % axis->inner, along = source / axis->inner % axis->length;
    const size_t outer = source / axis->inner / axis->length, block = along / geometry->block_size;
    const size_t shared = axis->inner > 1 ? 1 : PRT_MIN((block + 1) * geometry->block_size, axis->length) - along;
    const size_t count = PRT_MIN(PRT_MIN(shared, limit), MAX_RUN);
    const double scale =
        prt_get_double(call->inputs[PRT_GATHERED_SCALES], (outer * geometry->blocks + block) * axis->inner + inner);
    const size_t zero_place = (outer * geometry->zero_point_blocks + block) * axis->inner + inner;
    const int zero_point = zero_points.data ? prt_stored_integer(&zero_points, zero_place) : geometry->zero_point;
    double values[MAX_RUN];

    for (size_t i = 0; i < count; i++)
        values[i] = (prt_stored_integer(&codes, source + i) - zero_point) * scale;
    prt_store_doubles(call->outputs[0]->data, call->outputs[0]->type, target, count, values);
    return count;
}

void prt_gather_blocks(const prt_call *call, size_t first, size_t end)
{
    const prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);
    const size_t length = geometry->gathered.length, inner = geometry->gathered.inner;

    for (size_t slice = first; slice < end; slice++) {
        const int64_t index = prt_get_integer(call->inputs[PRT_GATHERED_INDICES], slice % geometry->count);
        const int64_t position = prt_resolve_index(index, (int64_t)length, PRT_INDEX_WRAPS);
        const size_t source = (slice / geometry->count * length + (size_t)position) * inner;

        for (size_t done = 0; done < inner;) {
            if (position < 0)
                prt_set_double(call->outputs[0], slice * inner + done++, 0);
            else
                done += dequantize_run(call, source + done, inner - done, slice * inner + done);
        }
    }
}

static prt_status run_gather_blocks(prt_call *call)
{
    const prt_gather_blocks_geometry *geometry = PRT_GEOMETRY(call, prt_gather_blocks_geometry);

    prt_gather_blocks(call, 0, geometry->gathered.outer * geometry->count);
    return PRT_OK;
}

static size_t one_term(const prt_call *call)
{
    (void)call;
    return 1;
}

PRT_OPERATOR(microsoft, GatherBlockQuantized, .since = 1, .family = PRT_FAMILY_GATHER_BLOCKS,
             .types = PRT_TYPE(PRT_UINT8) | PRT_SMALL_INTEGER_TYPES, .min_inputs = 3, .max_inputs = 4,
             .operand_inputs = PRT_INPUT(PRT_GATHERED_SCALES), .params_size = sizeof(gather_blocks_params),
             .geometry_size = sizeof(prt_gather_blocks_geometry), .parse = parse_gather_blocks,
             .infer = infer_gather_blocks, .run = run_gather_blocks, .reduction_length = one_term);
