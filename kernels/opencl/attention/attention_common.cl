/* What the two attention kernels share. Each computes Softmax(Q K * scale + mask) V in one pass over the keys, with an
 * online softmax. For each query it keeps the largest score so far, the total of the weights exp(score - largest), and
 * the weighted sum of the values. When the largest score grows, the other two are scaled down to match.
 *
 * The largest score begins as the lowest finite number, so a key that is masked with -infinity has the weight 0. If all
 * are, the result is 0 / 0. The maximum may drop a NaN, because that score's weight passes it on.
 *
 * A query, a key, a value and a result are each a row of consecutive elements.
 *
 * What most attentions lack is compiled only for those that have it. kernels/ops/attention/attention.h explains each:
 *
 *   KEEP            one more than the prt_keep_kind of the tensor `keep`, or 0 if there is none
 *   HAS_WINDOW      whether some query does not see some key. Blocks of keys that a tile does not see are skipped
 *   REPLACES_DROPPED, HAS_SOFTCAP, HAS_SINK, and UNDEFINED_ROWS, which is a prt_undefined_rows */

/* A length, and each tensor's stride. */
typedef struct prt_cl_attention_axis {
    unsigned length;
    int output, query, key, value, mask, keep, counts, sinks;
} prt_cl_attention_axis;

typedef struct prt_cl_attention_args {
    prt_cl_attention_axis batch[PRT_CL_MAX_BATCH_AXES];
    int output_stride, query_stride, key_stride, value_stride; /* from row to row */
    int mask_query_stride, mask_key_stride;                    /* the second is 0 or 1 */
    int queries, keys, head_size, value_head_size;
    unsigned query_tiles, batch_rank, has_mask, has_scale, scale_divides;
    float factor; /* multiplies the scores, as the tensor `scale` does if there is one */
    float softcap, dropped_score;
    int keep_query_stride, keep_key_stride;
    prt_cl_tokens tokens;
    int position_step; /* from query to query: 0 where they are one token's heads */
    int left_window, right_window, unmasked_keys;
    unsigned has_sinks;

    /* For attention.cl. */
    unsigned column_blocks, tiles, splits, earlier_states, keeps_state;
    int sharers, first_key, key_span;
} prt_cl_attention_args;

#define ATTENTION_PARAMETERS                                                                                      \
    uint items, prt_cl_attention_args args, OUTPUT(output), INPUT(query), INPUT(key), INPUT(value), INPUT(scale), \
        INPUT(mask), INPUT(keep), INPUT(sinks), INPUT(counts)

/* Declares where the head at a flat position in the batch begins in each tensor, and uses that position up. */
#define FIND_HEAD(position)                                                                \
    int output_start = 0, query_start = 0, key_start = 0, value_start = 0, mask_start = 0; \
    int keep_start = 0, counts_start = 0, sinks_start = 0;                                 \
    FOR_UNROLLED(axis, PRT_CL_MAX_BATCH_AXES) {                                            \
        if (axis < args.batch_rank) {                                                      \
            const int coordinate = take_coordinate(&position, args.batch[axis].length);    \
            output_start += coordinate * args.batch[axis].output;                          \
            query_start += coordinate * args.batch[axis].query;                            \
            key_start += coordinate * args.batch[axis].key;                                \
            value_start += coordinate * args.batch[axis].value;                            \
            mask_start += coordinate * args.batch[axis].mask;                              \
            keep_start += coordinate * args.batch[axis].keep;                              \
            counts_start += coordinate * args.batch[axis].counts;                          \
            sinks_start += coordinate * args.batch[axis].sinks;                            \
        }                                                                                  \
    }                                                                                      \
    FIND_TOKENS(counts_start)

/* The keys [FIRST_KEY, END_KEY) are in a query's window. `type` is the query's: int or a vector. Oclgrind 21.10 gets
 * the min and max of an integer vector and a scalar wrong. */
#define POSITION(query) (first_token + (query)*args.position_step)
#define FIRST_KEY(type, query) (HAS_WINDOW ? max(POSITION(query) - args.left_window, (type)0) : (type)0)
#define END_KEY(type, query)                                                                               \
    (HAS_WINDOW ? min(POSITION(query) + args.right_window + 1, (type)min(token_count, args.unmasked_keys)) \
                : (type)args.keys)

/* What `keep` adds to a score. */
#define KEEP_AT(query, column) LOAD(keep, keep_start + (query)*args.keep_query_stride + (column)*args.keep_key_stride)
#if KEEP == 1 || KEEP == 2
#define IS_KEPT(query, key) ((KEEP_AT(query, key) != 0) == (KEEP == 1))
#else
#define IS_KEPT(query, key) (KEEP == 0 || ((key) < KEEP_AT(0, 0) && (KEEP == 3 || (key) >= KEEP_AT(0, 1))))
#endif
#define KEEP_BIAS(query, key) (IS_KEPT(query, key) ? 0 : args.dropped_score)

/* Where masked rows are zero, a bias of -infinity also hides a score that is +infinity or NaN. */
#define BIASED(score, bias) (UNDEFINED_ROWS == 1 ? select(score + bias, bias, bias == -INFINITY) : score + bias)

/* For a bias that has KEEP_BIAS in it. The limit is PRT_ABSORBING_SCORE. */
#define KEPT(score, bias) (REPLACES_DROPPED ? select(score + bias, bias, bias <= -1e30f) : BIASED(score, bias))

INLINE float biased_score(float score, float bias)
{
    return BIASED(score, bias);
}

INLINE float kept_score(float score, float bias)
{
    return KEPT(score, bias);
}

INLINE vec kept_scores(vec score, vec bias)
{
    return KEPT(score, bias);
}

#define CAPPED(scores) (HAS_SOFTCAP ? args.softcap * tanh((scores) / args.softcap) : (scores))

#define FIND_FACTOR(factor)     \
    float factor = args.factor; \
    if (args.has_scale)         \
    factor *= args.scale_divides ? 1 / LOAD(scale, 0) : LOAD(scale, 0)

/* What turns a weighted sum into the result. With no keys at all, that is 0. */
#define SINK_WEIGHT(largest) (HAS_SINK ? exp((args.has_sinks ? LOAD(sinks, sinks_start) : 0) - (largest)) : (vec)0)
#define NORMALISER(total, largest) (args.keys > 0 ? 1 / ((total) + SINK_WEIGHT(largest)) : (vec)0)

/* `normaliser` is a vector. */
#define IS_UNDEFINED(normaliser) (UNDEFINED_ROWS == 1 ? (normaliser) == INFINITY : !((normaliser) < INFINITY))
#define OR_ZERO(sum, normaliser) (IS_UNDEFINED(normaliser) ? (vec)0 : (sum) * (normaliser))
#define NORMALISED(sum, normaliser) (UNDEFINED_ROWS == 0 ? (sum) * (normaliser) : OR_ZERO(sum, normaliser))

/* exp(distance) for a distance of at most 0, as 2^n times a polynomial that is within 1e-7 of 2^r. It takes half the
 * instructions and registers of a library's exp, and gives 0 in place of the subnormals, which slow a CPU. */
INLINE vec weight_of(vec distance)
{
    const vec exponent = distance < -127 / M_LOG2E_F ? (vec)-127 : distance * M_LOG2E_F;
    const vec n = rint(exponent), r = exponent - n;
    const vec fraction =
        1 + r * (0.693147004f + r * (0.240222424f + r * (0.0555073358f + r * (0.00967151299f + r * 0.00132647273f))));

    return fraction * PASTE(as_, VECTOR(float))((PASTE(convert_, VECTOR(int))(n) + 127) << 23);
}
