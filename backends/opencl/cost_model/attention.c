/* The tiles of the attention kernels, and how a GPU's keys are divided. */
#include "backends/opencl/cost_model.h"

enum {
    CPU_MAX_HEAD_SIZES = 2048, /* elements of a query and a value together: an item then has under 1 MiB of stack */
    CPU_BLOCK_KEYS = 64,       /* keys: outweighs rescaling the sums, while the scores stay in the first-level cache */
    MIN_SHARERS = 8,           /* work-items: smaller heads share one program */
    MAX_SHARERS = 64,          /* work-items: each of them reads the maxima of all the others */
    BUSY_ITEMS_PER_UNIT = 512, /* work-items: enough for a compute unit to hide the memory's latency */
    MIN_SPLIT_BLOCKS = 4,      /* blocks of keys: outweighs keeping a state and merging it */
    MAX_SHORT_SPLITS = 32,     /* states: one query leaves a device so idle that merging these beats a second block */
    MAX_SPLITS = 128,          /* states: one work-item merges them in turn */
    MAX_PRODUCTS = 1 << 19     /* multiply-adds of one work-item in one launch: milliseconds on a phone */
};

bool prt_cl_attends_in_cache(const prt_step *step, size_t head_sizes)
{
    return prt_cl_is_on_cpu(step) && head_sizes <= CPU_MAX_HEAD_SIZES;
}

prt_cl_cpu_attention_tile prt_cl_choose_cpu_attention_tile(const prt_cl_profile *profile)
{
    /* Four rows of so many accumulators, and the operands, fit the 32 registers of AVX-512 or the 16 of others. */
    return (prt_cl_cpu_attention_tile){.query_vectors = profile->width == 16 ? 4 : 3, .block_keys = CPU_BLOCK_KEYS};
}

size_t prt_cl_attention_group_size(const prt_cl_device *device)
{
    /* A CPU comes here with huge heads. A lone work-item would score every key again for each 4 columns. */
    return device->profile.variant == PRT_VARIANT_CPU ? MAX_SHARERS : device->profile.group_size;
}

prt_cl_attention_tile prt_cl_choose_attention_tile(const prt_cl_profile *profile, size_t group_size, size_t head_size)
{
    /* With more keys each, a Mali's 64 registers would not hold the scores beside the sums. */
    prt_cl_attention_tile tile = {
        .group_size = group_size, .sharers = MIN_SHARERS, .keys_each = prt_cl_is_mobile(profile) ? 2 : 4};

    while (tile.sharers < MAX_SHARERS && tile.sharers * PRT_CL_GPU_WIDTH < head_size)
        tile.sharers *= 2;
    tile.sharers = PRT_MIN(tile.sharers, group_size);
    return tile;
}

prt_cl_key_split prt_cl_split_keys(const prt_cl_device *device, const prt_cl_attention_tile *tile, size_t tiles,
                                   size_t keys, size_t head_size, bool has_one_query)
{
    const size_t block_keys = tile->sharers * tile->keys_each, blocks = prt_divide_up(keys, block_keys);
    const size_t busy_tiles = BUSY_ITEMS_PER_UNIT * device->info.compute_units / tile->sharers;
    const size_t short_splits = has_one_query ? PRT_MIN(blocks, MAX_SHORT_SPLITS) : 0;
    const size_t wanted = PRT_MIN(busy_tiles / PRT_MAX(tiles, 1), PRT_MAX(blocks / MIN_SPLIT_BLOCKS, short_splits));
    const size_t splits = PRT_MAX(PRT_MIN(wanted, MAX_SPLITS), 1);
    const uint64_t block_products =
        PRT_CL_ATTENTION_QUERIES * ((uint64_t)tile->keys_each * head_size + block_keys * PRT_CL_GPU_WIDTH);
    const size_t max_blocks = PRT_MAX(MAX_PRODUCTS / block_products, 1);
    const size_t launches = PRT_MAX(prt_divide_up(blocks, splits * max_blocks), 1);

    return (prt_cl_key_split){
        .splits = splits, .launches = launches, .span = prt_divide_up(blocks, splits * launches) * block_keys};
}
