/* NonMaxSuppression: threads take classes, and vectors compare a candidate with the boxes selected so far. */
#include <math.h>

#include "backends/simd/claims.h"
#include "kernels/simd/baseline/sort.h"
#include "kernels/simd/search.h"

enum { BOX_MEMBERS = sizeof(prt_box) / sizeof(float) };

typedef struct nms_args {
    const prt_step *step;
    uint32_t *selected; /* for each batch and class: the count, and room for `limit` boxes' numbers */
} nms_args;

/* The floats for the candidates and as many spare ones. The table of selected boxes follows them in the scratch memory.
 */
static size_t ranking_floats(const prt_nms_geometry *geometry)
{
    return 2 * geometry->boxes * sizeof(prt_ranked) / sizeof(float);
}

static prt_status bind_suppression(prt_step *step)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);

    return prt_simd_reserve(step, ranking_floats(geometry) + BOX_MEMBERS * geometry->limit);
}

/* Lists the boxes whose scores pass the threshold, and returns how many. */
static size_t list_candidates(const prt_step *step, const float *scores, uint32_t *listed)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    const size_t found = prt_search_kernels_for(prt_simd_isa(step))
                             ->list_above(scores, 0, geometry->boxes, 1,
                                          geometry->has_score_threshold ? geometry->score_threshold : NAN, listed);
    size_t count = 0;

    for (size_t i = 0; i < found; i++)
        if (!isnan(scores[listed[i]]))
            listed[count++] = listed[i];
    return count;
}

/* Returns how many there are, and puts the best `wanted` in order. */
static size_t rank_candidates(const prt_step *step, const float *scores, size_t wanted, prt_ranked *candidates)
{
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    uint32_t *listed = (uint32_t *)(candidates + geometry->boxes);
    const size_t count = list_candidates(step, scores, listed);

    prt_rank_floats(scores, listed, count, true, candidates);
    prt_sort_ranked(candidates, candidates + geometry->boxes, 0, count, wanted);
    return count;
}

static void add_box(prt_box_table *table, const prt_box *box)
{
    const float members[BOX_MEMBERS] = {box->top, box->left, box->bottom, box->right, box->area};

    for (size_t member = 0; member < BOX_MEMBERS; member++)
        table->members[member * table->stride + table->count] = members[member];
    table->count++;
}

static void suppress_lists(void *data, size_t worker, size_t first, size_t end)
{
    const nms_args *args = data;
    const prt_call *call = &args->step->call;
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    const prt_search_kernels *kernels = prt_search_kernels_for(prt_simd_isa(args->step));
    float *scratch = prt_simd_scratch(args->step, worker);
    prt_ranked *candidates = (prt_ranked *)scratch;

    for (size_t list = first; list < end; list++) {
        const float *boxes = (const float *)call->inputs[0]->data + list / geometry->classes * geometry->boxes * 4;
        const float *scores = (const float *)call->inputs[1]->data + list * geometry->boxes;
        const size_t likely = geometry->limit * PRT_NMS_CANDIDATES_PER_BOX;
        const size_t count = rank_candidates(args->step, scores, likely, candidates);
        prt_box_table table = {scratch + ranking_floats(geometry), geometry->limit, 0};
        uint32_t *selected = args->selected + list * (1 + geometry->limit);

        for (size_t i = 0; i < count && table.count < geometry->limit; i++) {
            if (i == likely)
                rank_candidates(args->step, scores, count, candidates);

            const prt_box box = prt_box_from(boxes + (size_t)candidates[i].position * 4, geometry->centred);
            if (kernels->overlaps_any(&box, &table, geometry->iou_threshold))
                continue;
            add_box(&table, &box);
            selected[table.count] = (uint32_t)candidates[i].position;
        }
        selected[0] = (uint32_t)table.count;
    }
}

/* Lowered scores change the order, so the candidates wait in a queue, and are not sorted. */
static size_t suppress_softly(const prt_step *step, prt_nms_candidate *selected)
{
    _Static_assert(sizeof(prt_nms_candidate) + sizeof(uint32_t) <= 2 * sizeof(prt_ranked), "both fit the scratch");
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);
    const float *scores = step->call.inputs[1]->data;
    prt_nms_candidate *candidates = (prt_nms_candidate *)prt_simd_scratch(step, 0);
    uint32_t *listed = (uint32_t *)(candidates + geometry->boxes);
    const size_t count = list_candidates(step, scores, listed);

    for (size_t i = 0; i < count; i++)
        candidates[i] = (prt_nms_candidate){.score = scores[listed[i]], .box = listed[i]};
    return prt_select_candidates(geometry, step->call.inputs[0]->data, candidates, count, selected);
}

static prt_status run_tensorflow_suppression(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    const float *scores = call->inputs[1]->data;
    prt_nms_candidate *selected = prt_scratch(call, geometry->limit, sizeof *selected);
    nms_args args = {step, prt_scratch(call, 1 + geometry->limit, sizeof *args.selected)};

    if (!selected || !args.selected)
        return prt_out_of_memory(call->error);
    if (geometry->sigma > 0)
        return prt_write_nms_lists(call, selected, suppress_softly(step, selected));
    suppress_lists(&args, 0, 0, 1);
    for (size_t i = 0; i < args.selected[0]; i++)
        selected[i] = (prt_nms_candidate){.score = scores[args.selected[1 + i]], .box = args.selected[1 + i]};
    return prt_write_nms_lists(call, selected, args.selected[0]);
}

static prt_status run_suppression(prt_step *step)
{
    prt_call *call = &step->call;
    const prt_nms_geometry *geometry = PRT_GEOMETRY(call, prt_nms_geometry);
    const size_t lists = geometry->batches * geometry->classes, stride = 1 + geometry->limit;
    nms_args args = {step, prt_scratch(call, lists, stride * sizeof *args.selected)};
    int64_t total = 0;

    if (!args.selected)
        return prt_out_of_memory(call->error);
    prt_simd_split(step, lists, 1, lists * geometry->boxes * PRT_NMS_CYCLES, suppress_lists, &args);
    for (size_t list = 0; list < lists; list++)
        total += args.selected[list * stride];
    PRT_TRY(prt_make_output(call, 0, PRT_INT64, &(prt_shape){2, {total, 3}}));

    int64_t *row = call->outputs[0]->data;
    for (size_t list = 0; list < lists; list++) {
        for (size_t i = 1; i <= args.selected[list * stride]; i++) {
            *row++ = (int64_t)(list / geometry->classes);
            *row++ = (int64_t)(list % geometry->classes);
            *row++ = args.selected[list * stride + i];
        }
    }
    return PRT_OK;
}

const char *prt_simd_claim_suppression(const prt_step *step, prt_claim *claim)
{
    static const prt_kernel kernel = {.name = "suppression", .bind = bind_suppression, .run = run_suppression};
    static const prt_kernel tensorflow_kernel = {
        .name = "suppression", .bind = bind_suppression, .run = run_tensorflow_suppression};
    const prt_nms_geometry *geometry = PRT_GEOMETRY(&step->call, prt_nms_geometry);

    if (step->call.inputs[0]->type != PRT_FLOAT32)
        return "the simd kernel is for float32";
    if (geometry->limit == 0 || isnan(geometry->score_threshold))
        return "nothing can be selected";
    claim->kernel = geometry->as_tensorflow ? &tensorflow_kernel : &kernel;
    return NULL;
}

PRT_CLAIM(NON_MAX_SUPPRESSION, prt_simd_claim_suppression);
