/* Runs both models under a pairing of their inputs, and climbs to the pairing under which most values match. */
#include "bench/checker/conversion/attempt.h"

/* Each pairing of the inputs takes a run of both models. */
enum { MAX_PAIRINGS = 64 };

const side *new_side(model_map map, prt_region *region)
{
    side *made = ALLOCATE(region, 1, side);

    *made = (side){.map = map, .traits = find_traits(map.graphs, region)};
    return made;
}

void release_attempt(attempt *made)
{
    release_matching(&made->found);
    prt_region_release(&made->memory);
}

prt_status make_attempt(compared_models models, const port_pair *inputs, attempt *made, prt_error *error)
{
    const prt_graph *own = &models.converted->map.model->graph, *other = &models.source->map.model->graph;
    const matching *found = &made->found;
    input_set own_inputs = *models.inputs, source_inputs;

    *made = (attempt){.models = models, .memory = new_region(), .inputs = inputs};
    translate_inputs(models.converted, &own_inputs, models.source, &source_inputs, inputs, &made->memory);
    PRT_TRY(
        match_values(&made->found, models.converted, own_inputs, models.source, source_inputs, models.options, error));
    made->outputs = pair_outputs(found, &made->memory);
    made->is_unmatched = ALLOCATE(&made->memory, own->output_count, bool);
    for (size_t i = 0; i < own->output_count; i++) {
        const port_pair pair = made->outputs[i];
        if (pair.source == NO_PORT)
            continue;
        const distance apart = output_distance(found, i, &found->converted.outputs[i], pair, found->source.outputs);
        made->is_unmatched[i] = apart.excess > allowed_distance(&found->converted.values[own->outputs[i]],
                                                                &found->source.values[other->outputs[pair.source]]);
        made->unmatched_count += made->is_unmatched[i];
    }
    return PRT_OK;
}

/* Blank matches come and go with any change before them, and must not outweigh the one that a correction gains. */
static int64_t weight_of_match(const traced_value *value)
{
    enum { BLANK = 1, DOUBTFUL = 16, FIRM = 32 };

    if (!is_matched(value))
        return 0;
    if (value->is_blank)
        return BLANK;
    return value->is_doubtful ? DOUBTFUL : FIRM;
}

int64_t score_attempt(const attempt *made)
{
    const trace *run = &made->found.converted;
    int64_t score = -(int64_t)made->unmatched_count * UINT32_MAX;

    for (size_t i = 0; i < run->map->graph->value_count; i++)
        score += weight_of_match(&run->values[i]);
    return score;
}

prt_status find_best_attempt(compared_models models, attempt *best, prt_region *region, prt_error *error)
{
    const prt_model *source = models.source->map.model;
    port_pair *first = ALLOCATE(region, models.inputs->model->graph.input_count, port_pair);

    PRT_TRY(pair_inputs(models.inputs, source, first, error));

    prt_status status = make_attempt(models, first, best, error);
    pairing_list others = vary_input_pairs(models.inputs, source, first, region);
    for (size_t next = 0, tried = 0; next < others.count && tried < MAX_PAIRINGS; tried++) {
        attempt other;
        if (status == PRT_OK && best->unmatched_count == 0)
            break;
        if (make_attempt(models, others.items[next++], &other, NULL) != PRT_OK ||
            (status == PRT_OK && score_attempt(&other) <= score_attempt(best))) {
            release_attempt(&other);
            continue;
        }
        release_attempt(best);
        *best = other;
        status = PRT_OK;
        others = vary_input_pairs(models.inputs, source, other.inputs, region);
        next = 0;
    }
    if (status != PRT_OK)
        release_attempt(best);
    return status;
}
