/* ScaledAttention in one pass, which stores no scores. See kernels/opencl/attention/attention_common.cl. */
#include "backends/opencl/gemm/gemm.h"
#include "kernels/ops/attention/scaled_attention.h"

/* attention_cpu.cl is compiled for head sizes in these steps, which are whole vectors and tiles. */
enum { HEAD_SIZE_STEP = 32 };

static prt_matrix_strides strides_of(const prt_call *call, const prt_tensor *tensor)
{
    if (tensor == NULL)
        return (prt_matrix_strides){0};
    return prt_attention_strides(PRT_GEOMETRY(call, prt_attention_geometry), tensor);
}

static prt_cl_attention_args describe_tensors(const prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_tensor *scale = prt_input(call, PRT_ATTENTION_SCALE);
    const prt_matrix_strides output = strides_of(call, call->outputs[0]);
    const prt_matrix_strides query = strides_of(call, call->inputs[PRT_ATTENTION_QUERY]);
    const prt_matrix_strides key = strides_of(call, call->inputs[PRT_ATTENTION_KEY]);
    const prt_matrix_strides value = strides_of(call, call->inputs[PRT_ATTENTION_VALUE]);
    const prt_matrix_strides mask = strides_of(call, prt_input(call, PRT_ATTENTION_MASK));
    const double known = prt_cl_is_known_scalar(scale) ? prt_get_double(scale, 0) : 1;
    const bool divides = PRT_PARAMS(call, prt_attention_params)->scale_divides;
    prt_cl_attention_args args = {.output_stride = (int)output.row,
                                  .query_stride = (int)query.row,
                                  .key_stride = geometry->keys > 0 ? (int)key.column : 0,
                                  .value_stride = (int)value.row,
                                  .mask_query_stride = (int)mask.row,
                                  .mask_key_stride = (int)mask.column,
                                  .queries = (int)geometry->queries,
                                  .keys = (int)geometry->keys,
                                  .head_size = (int)geometry->head_size,
                                  .value_head_size = (int)geometry->value_head_size,
                                  .has_mask = prt_input(call, PRT_ATTENTION_MASK) != NULL,
                                  .has_scale = scale != NULL && !prt_cl_is_known_scalar(scale),
                                  .scale_divides = divides,
                                  .factor = (float)(prt_attention_factor(call) * (divides ? 1 / known : known))};

    for (size_t axis = geometry->batch.rank; axis-- > 0;)
        if (geometry->batch.dims[axis] > 1)
            args.batch[args.batch_rank++] = (prt_cl_attention_axis){.length = geometry->batch.dims[axis],
                                                                    .output = (int)output.batch[axis],
                                                                    .query = (int)query.batch[axis],
                                                                    .key = (int)key.batch[axis],
                                                                    .value = (int)value.batch[axis],
                                                                    .mask = (int)mask.batch[axis]};
    return args;
}

static void declare_tensors(prt_cl_builder *builder, const prt_cl_attention_args *args)
{
    const prt_step *step = builder->step;
    int heads = args->head_size | args->query_stride | args->key_stride;
    int values = args->value_head_size | args->value_stride, results = args->value_head_size | args->output_stride;

    for (size_t axis = 0; axis < args->batch_rank; axis++) {
        heads |= args->batch[axis].query | args->batch[axis].key;
        values |= args->batch[axis].value;
        results |= args->batch[axis].output;
    }
    prt_cl_vector_tensor(builder, "output", prt_cl_output(step, 0), results);
    prt_cl_vector_tensor(builder, "query", prt_cl_input(step, PRT_ATTENTION_QUERY), heads);
    prt_cl_vector_tensor(builder, "key", prt_cl_input(step, PRT_ATTENTION_KEY), heads);
    prt_cl_vector_tensor(builder, "value", prt_cl_input(step, PRT_ATTENTION_VALUE), values);
    prt_cl_tensor(builder, "scale",
                  args->has_scale ? prt_cl_input(step, PRT_ATTENTION_SCALE) : (prt_cl_slot){.stored = PRT_FLOAT32});
    prt_cl_tensor(builder, "mask", prt_cl_input(step, PRT_ATTENTION_MASK));
}

static prt_status add_cpu_attention(prt_step *step, prt_cl_attention_args args)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_cpu_attention_tile tile = prt_cl_choose_cpu_attention_tile(prt_cl_profile_of(step));
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_attention_cpu);
    prt_cl_define(&builder, "QUERY_VECTORS", (int64_t)tile.query_vectors);
    prt_cl_define(&builder, "BLOCK_KEYS", (int64_t)tile.block_keys);
    prt_cl_define(&builder, "HEAD_SIZE", (int64_t)prt_round_up(PRT_MAX(geometry->head_size, 1), HEAD_SIZE_STEP));
    prt_cl_define(&builder, "VALUE_HEAD_SIZE", (int64_t)prt_round_up(geometry->value_head_size, HEAD_SIZE_STEP));
    declare_tensors(&builder, &args);
    args.query_tiles = prt_divide_up(geometry->queries, tile.query_vectors * builder.width);
    builder.launch.item_cost =
        (uint64_t)tile.query_vectors * geometry->keys * (geometry->head_size + geometry->value_head_size);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_ITEM, geometry->batch_count * args.query_tiles, &args, sizeof args);
}

static prt_status add_tiles(prt_step *step, const prt_cl_attention_tile *tile, const prt_cl_attention_args *args,
                            prt_cl_slot states)
{
    const size_t group_tiles = tile->group_size / tile->sharers;
    const uint64_t key_cost = PRT_CL_ATTENTION_QUERIES * (args->head_size + (uint64_t)PRT_CL_GPU_WIDTH * tile->sharers);
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_attention);
    builder.width = PRT_CL_GPU_WIDTH;
    builder.is_group_fixed = true;
    builder.launch.group_size = tile->group_size;
    builder.launch.item_cost = group_tiles * key_cost * (args->key_span + args->earlier_states);
    prt_cl_define(&builder, "SHARERS", (int64_t)tile->sharers);
    prt_cl_define(&builder, "IS_CHUNKED", (size_t)args->head_size > PRT_CL_GPU_WIDTH * tile->sharers);
    prt_cl_define(&builder, "KEYS_EACH", (int64_t)tile->keys_each);
    declare_tensors(&builder, args);
    prt_cl_vector_tensor(&builder, "states", states, 0);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP,
                             prt_divide_up((size_t)args->tiles * args->splits, group_tiles), args, sizeof *args);
}

static prt_status add_shared_attention(prt_step *step, prt_cl_attention_args args, size_t group_size)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_attention_tile tile = prt_cl_choose_attention_tile(
        prt_cl_profile_of(step), group_size, PRT_MAX(geometry->head_size, geometry->value_head_size));
    prt_cl_slot states = {.stored = PRT_FLOAT32};

    args.query_tiles = prt_divide_up(geometry->queries, PRT_CL_ATTENTION_QUERIES);
    args.column_blocks = prt_divide_up(geometry->value_head_size, PRT_CL_GPU_WIDTH * tile.sharers);
    args.tiles = geometry->batch_count * args.query_tiles * args.column_blocks;

    const prt_cl_key_split split =
        prt_cl_split_keys(prt_cl_device_of(step), &tile, args.tiles, geometry->keys, geometry->head_size);
    const uint64_t state_vectors = (uint64_t)args.tiles * split.splits * tile.sharers * PRT_CL_ATTENTION_STATE;

    if (split.splits * split.launches > 1)
        states = prt_cl_workspace(step, PRT_FLOAT32, PRT_MIN(state_vectors * PRT_CL_GPU_WIDTH, SIZE_MAX));
    args.splits = split.splits;
    args.key_span = (int)split.span;
    for (size_t launch = 0; launch < split.launches; launch++) {
        args.first_key = (int)(launch * split.splits * split.span);
        args.earlier_states = launch > 0;
        args.keeps_state = split.splits > 1 || launch + 1 < split.launches;
        PRT_TRY(add_tiles(step, &tile, &args, states));
    }
    if (split.splits == 1)
        return PRT_OK;

    /* A launch over no keys merges the splits. */
    args.earlier_states = split.splits;
    args.splits = 1;
    args.key_span = 0;
    args.keeps_state = false;
    return add_tiles(step, &tile, &args, states);
}

static prt_status describe_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_attention_args args = describe_tensors(&step->call);
    prt_status status = PRT_LIMIT_EXCEEDED;

    if (prt_tensor_count(step->call.outputs[0]) == 0)
        return PRT_OK;
    if (prt_cl_attends_in_cache(step, geometry->head_size + geometry->value_head_size))
        return add_cpu_attention(step, args);

    /* The tiles depend on the work-group's size, and the driver may allow this kernel less than the device's. */
    for (size_t size = prt_cl_attention_group_size(prt_cl_device_of(step)); size > 0 && status == PRT_LIMIT_EXCEEDED;
         size /= 2)
        status = add_shared_attention(step, args, size);
    return status;
}

/* K comes transposed, so its rows are along the axis before the last. */
static prt_layout_request request_keys(const prt_tensor *key)
{
    const size_t axis = key->shape.rank - 2;

    if (key->shape.dims[axis] == 1 || key->strides[axis] == 1)
        return (prt_layout_request){.layout = PRT_LAYOUT_ANY};
    return prt_request_transposed(key);
}

const char *prt_cl_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("attention", .run = prt_cl_run),
                                         .describe = describe_attention};
    const prt_call *call = &step->call;
    const prt_tensor *mask = prt_input(call, PRT_ATTENTION_MASK);
    const char *reason = prt_cl_check_batch(&PRT_GEOMETRY(call, prt_attention_geometry)->batch);

    prt_cl_request_rows(&claim->inputs[PRT_ATTENTION_QUERY], call->inputs[PRT_ATTENTION_QUERY]);
    claim->inputs[PRT_ATTENTION_KEY] = request_keys(call->inputs[PRT_ATTENTION_KEY]);
    prt_cl_request_rows(&claim->inputs[PRT_ATTENTION_VALUE], call->inputs[PRT_ATTENTION_VALUE]);
    if (prt_cl_is_known_scalar(prt_input(call, PRT_ATTENTION_SCALE)))
        claim->inputs[PRT_ATTENTION_SCALE].layout = PRT_LAYOUT_UNREAD;
    if (mask != NULL && strides_of(call, mask).column == 0)
        claim->inputs[PRT_ATTENTION_MASK].layout = PRT_LAYOUT_ANY;
    else if (mask != NULL)
        prt_cl_request_rows(&claim->inputs[PRT_ATTENTION_MASK], mask);
    for (size_t input = PRT_ATTENTION_QUERY_FACTOR; input < call->input_count; input++) {
        if (call->inputs[input] != NULL && !prt_cl_is_known_scalar(call->inputs[input]))
            return "the device kernel takes no factor of Q or K that is data";
        claim->inputs[input].layout = PRT_LAYOUT_UNREAD;
    }

    /* A transposition nearly always follows, to put the heads side by side again. In this order it is only a view. */
    if (call->outputs[0]->shape.rank == 4)
        claim->outputs[0] = (prt_layout_request){.layout = PRT_LAYOUT_ORDER, .order = {0, 2, 1, 3}};
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_REAL_TYPES);
}

PRT_CLAIM(ATTENTION, prt_cl_claim_attention);
