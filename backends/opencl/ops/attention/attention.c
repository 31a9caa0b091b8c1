/* Attention in one pass, which stores no scores. See kernels/opencl/attention/attention_common.cl. */
#include "kernels/ops/attention/attention.h"
#include "backends/opencl/ops/attention/copy_heads.h"

/* attention_cpu.cl is compiled for head sizes in these steps, which are whole vectors and tiles. */
enum { HEAD_SIZE_STEP = 32 };

/* Of the queries and the keys together, so that positions and windows can be added in 32 bits. */
enum { MAX_TOKENS = 1 << 29 };

/* What a step's launches share. */
typedef struct attention {
    prt_cl_attention_args args;
    prt_cl_slot workspace;
} attention;

static void describe_scale(const prt_call *call, prt_cl_attention_args *args)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    double factor = geometry->factor;

    args->scale_divides = geometry->first_scale_divides;
    for (size_t i = 0; i < PRT_MAX_SCALES; i++) {
        const prt_tensor *scale = prt_operand_tensor(call, &geometry->scales[i]);

        if (prt_cl_is_known_scalar(scale))
            factor *= i == 0 && args->scale_divides ? 1 / prt_get_double(scale, 0) : prt_get_double(scale, 0);
        else
            args->has_scale |= scale != NULL;
    }
    args->factor = (float)factor;
}

/* With one query, the heads that share their keys and values can be the rows instead, and so read those together. */
static bool can_be_rows(const prt_cl_attention_args *args, const prt_cl_attention_axis *heads)
{
    return args->queries == 1 && (heads->key | heads->value | heads->counts | heads->sinks) == 0;
}

static void add_batch_axis(prt_cl_attention_args *args, prt_cl_attention_axis axis)
{
    if (!can_be_rows(args, &axis)) {
        args->batch[args->batch_rank++] = axis;
        return;
    }
    args->queries = (int)axis.length;
    args->position_step = 0;
    args->output_stride = axis.output;
    args->query_stride = axis.query;
    args->mask_query_stride = axis.mask;
    args->keep_query_stride = axis.keep;
}

static size_t count_heads(const prt_cl_attention_args *args)
{
    size_t count = 1;

    for (size_t axis = 0; axis < args->batch_rank; axis++)
        count *= args->batch[axis].length;
    return count;
}

static prt_cl_attention_args describe_tensors(const prt_call *call)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_head_strides output = prt_operand_strides(call, &geometry->output);
    const prt_head_strides query = prt_operand_strides(call, &geometry->query);
    const prt_head_strides key = prt_operand_strides(call, &geometry->key);
    const prt_head_strides value = prt_operand_strides(call, &geometry->value);
    const prt_head_strides mask = prt_operand_strides(call, &geometry->mask);
    const prt_head_strides keep = prt_operand_strides(call, &geometry->keep);
    const prt_head_strides counts = prt_operand_strides(call, &geometry->tokens.counts);
    const prt_head_strides sinks = prt_operand_strides(call, &geometry->sinks);
    prt_cl_attention_args args = {.output_stride = (int)output.row,
                                  .query_stride = (int)query.row,
                                  .key_stride = geometry->keys > 0 ? (int)key.row : 0,
                                  .value_stride = (int)value.row,
                                  .mask_query_stride = (int)mask.row,
                                  .mask_key_stride = (int)mask.column,
                                  .queries = (int)geometry->queries,
                                  .position_step = 1,
                                  .keys = (int)geometry->keys,
                                  .head_size = (int)geometry->head_size,
                                  .value_head_size = (int)geometry->value_head_size,
                                  .has_mask = geometry->mask.place != PRT_ABSENT,
                                  .softcap = geometry->softcap,
                                  .dropped_score = geometry->dropped_score,
                                  .keep_query_stride = (int)keep.row,
                                  .keep_key_stride = (int)keep.column,
                                  .left_window = (int)PRT_MIN(geometry->left_window, MAX_TOKENS),
                                  .right_window = (int)PRT_MIN(geometry->right_window, MAX_TOKENS),
                                  .unmasked_keys = (int)(geometry->keys - geometry->masked_keys),
                                  .has_sinks = geometry->sinks.place != PRT_ABSENT};

    describe_scale(call, &args);
    for (size_t axis = PRT_HEAD_BATCH_AXES; axis-- > 0;)
        if (geometry->batch[axis] > 1)
            add_batch_axis(&args, (prt_cl_attention_axis){.length = geometry->batch[axis],
                                                          .output = (int)output.batch[axis],
                                                          .query = (int)query.batch[axis],
                                                          .key = (int)key.batch[axis],
                                                          .value = (int)value.batch[axis],
                                                          .mask = (int)mask.batch[axis],
                                                          .keep = (int)keep.batch[axis],
                                                          .counts = (int)counts.batch[axis],
                                                          .sinks = (int)sinks.batch[axis]});
    return args;
}

static void define_features(prt_cl_builder *builder, const prt_attention_geometry *geometry)
{
    prt_cl_define(builder, "KEEP", geometry->keep.place == PRT_ABSENT ? 0 : 1 + geometry->keep_kind);
    prt_cl_define(builder, "REPLACES_DROPPED", prt_replaces_dropped(geometry));
    prt_cl_define(builder, "HAS_WINDOW",
                  geometry->left_window != PRT_NO_WINDOW || geometry->right_window != PRT_NO_WINDOW ||
                      geometry->masked_keys > 0 || geometry->tokens.counts.place != PRT_ABSENT);
    prt_cl_define(builder, "HAS_SOFTCAP", geometry->softcap > 0);
    prt_cl_define(builder, "HAS_SINK", geometry->has_sink);
    prt_cl_define(builder, "UNDEFINED_ROWS", geometry->undefined_rows);
}

static void declare_tensors(prt_cl_builder *builder, attention *work)
{
    const prt_step *step = builder->step;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_slot workspace = work->workspace;
    prt_cl_attention_args *args = &work->args;
    int heads = args->head_size | args->query_stride | args->key_stride;
    int values = args->value_head_size | args->value_stride, results = args->value_head_size | args->output_stride;

    for (size_t axis = 0; axis < args->batch_rank; axis++) {
        heads |= args->batch[axis].query | args->batch[axis].key;
        values |= args->batch[axis].value;
        results |= args->batch[axis].output;
    }

    /* A cache's length is a factor of whole heads in these strides, so it changes no alignment. */
    builder->may_align = !prt_cl_is_on_cpu(step);
    define_features(builder, geometry);
    prt_cl_vector_tensor(builder, "output", prt_cl_output(step, 0), results);
    prt_cl_vector_tensor(builder, "query", prt_cl_operand_slot(step, &geometry->query, workspace, PRT_FLOAT32), heads);
    prt_cl_vector_tensor(builder, "key", prt_cl_operand_slot(step, &geometry->key, workspace, PRT_FLOAT32), heads);
    prt_cl_vector_tensor(builder, "value", prt_cl_operand_slot(step, &geometry->value, workspace, PRT_FLOAT32), values);
    prt_cl_tensor(builder, "scale",
                  args->has_scale ? prt_cl_input(step, geometry->scales[0].index)
                                  : (prt_cl_slot){.stored = PRT_FLOAT32});
    prt_cl_tensor(builder, "mask", prt_cl_operand_slot(step, &geometry->mask, workspace, PRT_FLOAT32));
    prt_cl_tensor(builder, "keep", prt_cl_operand_slot(step, &geometry->keep, workspace, PRT_INT32));
    prt_cl_tensor(builder, "sinks", prt_cl_operand_slot(step, &geometry->sinks, workspace, PRT_FLOAT32));
    args->tokens = prt_cl_declare_tokens(builder, &geometry->tokens);
}

static prt_status add_cpu_attention(prt_step *step, attention work)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_cpu_attention_tile tile = prt_cl_choose_cpu_attention_tile(prt_cl_profile_of(step));
    prt_cl_builder builder;

    prt_cl_begin(&builder, step, &prt_cl_file_attention_cpu);
    prt_cl_define(&builder, "QUERY_VECTORS", (int64_t)tile.query_vectors);
    prt_cl_define(&builder, "BLOCK_KEYS", (int64_t)tile.block_keys);
    prt_cl_define(&builder, "HEAD_SIZE", (int64_t)prt_round_up(PRT_MAX(geometry->head_size, 1), HEAD_SIZE_STEP));
    prt_cl_define(&builder, "VALUE_HEAD_SIZE", (int64_t)prt_round_up(geometry->value_head_size, HEAD_SIZE_STEP));
    declare_tensors(&builder, &work);
    work.args.query_tiles = prt_divide_up((size_t)work.args.queries, tile.query_vectors * builder.width);
    builder.launch.item_cost =
        (uint64_t)tile.query_vectors * geometry->keys * (geometry->head_size + geometry->value_head_size);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_ITEM, count_heads(&work.args) * work.args.query_tiles, &work.args,
                             sizeof work.args);
}

static prt_status add_tiles(prt_step *step, const prt_cl_attention_tile *tile, attention *work, prt_cl_slot states)
{
    const prt_cl_attention_args *args = &work->args;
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
    declare_tensors(&builder, work);
    prt_cl_vector_tensor(&builder, "states", states, 0);
    return prt_cl_add_launch(&builder, PRT_CL_EACH_GROUP,
                             prt_divide_up((size_t)args->tiles * args->splits, group_tiles), args, sizeof *args);
}

static prt_status add_shared_attention(prt_step *step, attention work, size_t group_size)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    const prt_cl_attention_tile tile = prt_cl_choose_attention_tile(
        prt_cl_profile_of(step), group_size, PRT_MAX(geometry->head_size, geometry->value_head_size));
    prt_cl_slot states = {.stored = PRT_FLOAT32};

    work.args.query_tiles = prt_divide_up((size_t)work.args.queries, PRT_CL_ATTENTION_QUERIES);
    work.args.column_blocks = prt_divide_up(geometry->value_head_size, PRT_CL_GPU_WIDTH * tile.sharers);
    work.args.tiles = count_heads(&work.args) * work.args.query_tiles * work.args.column_blocks;

    const prt_cl_key_split split = prt_cl_split_keys(prt_cl_device_of(step), &tile, work.args.tiles, geometry->keys,
                                                     geometry->head_size, geometry->queries == 1);
    const uint64_t state_vectors = (uint64_t)work.args.tiles * split.splits * tile.sharers * PRT_CL_ATTENTION_STATE;

    if (split.splits * split.launches > 1)
        states = prt_cl_workspace(step, PRT_FLOAT32, PRT_MIN(state_vectors * PRT_CL_GPU_WIDTH, SIZE_MAX));
    work.args.sharers = (int)tile.sharers;
    work.args.splits = split.splits;
    work.args.key_span = (int)split.span;
    for (size_t launch = 0; launch < split.launches; launch++) {
        work.args.first_key = (int)(launch * split.splits * split.span);
        work.args.earlier_states = launch > 0;
        work.args.keeps_state = split.splits > 1 || launch + 1 < split.launches;
        PRT_TRY(add_tiles(step, &tile, &work, states));
    }
    if (split.splits == 1)
        return PRT_OK;

    /* A launch over no keys merges the splits. */
    work.args.earlier_states = split.splits;
    work.args.splits = 1;
    work.args.key_span = 0;
    work.args.keeps_state = false;
    return add_tiles(step, &tile, &work, states);
}

static prt_status describe_attention(prt_step *step)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(&step->call, prt_attention_geometry);
    attention work = {.args = describe_tensors(&step->call)};
    prt_status status = PRT_LIMIT_EXCEEDED;

    if (geometry->workspace_count > 0)
        work.workspace = prt_cl_workspace(step, prt_cl_stored_type(step, PRT_FLOAT32), geometry->workspace_count);
    for (size_t i = 0; i < geometry->copy_count; i++)
        PRT_TRY(prt_cl_add_head_copy(step, &geometry->copies[i], work.workspace));
    if (prt_tensor_count(step->call.outputs[0]) == 0)
        return PRT_OK;
    if (prt_cl_attends_in_cache(step, geometry->head_size + geometry->value_head_size))
        return add_cpu_attention(step, work);

    /* The tiles depend on the work-group's size, and the driver may allow this kernel less than the device's. */
    for (size_t size = prt_cl_attention_group_size(prt_cl_device_of(step)); size > 0 && status == PRT_LIMIT_EXCEEDED;
         size /= 2)
        status = add_shared_attention(step, work, size);
    return status;
}

static const char *request_scales(const prt_call *call, prt_claim *claim)
{
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);

    for (size_t i = 0; i < PRT_MAX_SCALES; i++) {
        const prt_tensor *scale = prt_operand_tensor(call, &geometry->scales[i]);

        if (prt_cl_is_known_scalar(scale))
            claim->inputs[geometry->scales[i].index].layout = PRT_LAYOUT_UNREAD;
        else if (scale != NULL && i > 0)
            return "the device kernel takes no factor of Q or K that is data";
    }
    return NULL;
}

const char *prt_cl_claim_attention(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("attention", .run = prt_cl_run),
                                         .describe = describe_attention};
    const prt_call *call = &step->call;
    const prt_attention_geometry *geometry = PRT_GEOMETRY(call, prt_attention_geometry);
    const prt_head_operand *operands[] = {&geometry->query, &geometry->key, &geometry->value, &geometry->mask,
                                          &geometry->keep};
    const prt_tensor *mask = prt_operand_tensor(call, &geometry->mask);
    const char *reason = request_scales(call, claim);

    if (geometry->scores.place != PRT_ABSENT)
        return "the device kernel keeps no scores";
    if (geometry->queries + geometry->keys > MAX_TOKENS)
        return "the device kernel takes at most 2^29 tokens";
    if (mask != NULL && !prt_type_is_float(mask->type))
        return "the device kernel adds no mask of integers";
    for (size_t i = 0; i < PRT_COUNT(operands); i++)
        prt_cl_request_operand(call, operands[i], claim);
    if (mask != NULL && prt_operand_strides(call, &geometry->mask).column == 0)
        claim->inputs[geometry->mask.index].layout = PRT_LAYOUT_ANY;
    for (size_t i = 0; i < geometry->copy_count; i++)
        prt_cl_request_head_copy(call, &geometry->copies[i], claim);
    claim->outputs[0] = prt_request_attended(call);
    claim->updates_in_place = true;
    return reason != NULL ? reason : prt_cl_accept(step, claim, &kernel, PRT_CL_NUMBER_TYPES);
}

PRT_CLAIM(ATTENTION, prt_cl_claim_attention);
