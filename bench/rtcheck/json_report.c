/* rtcheck's JSON report. */
#include "bench/checker/remedies/pins.h"
#include "bench/common/json.h"
#include "bench/rtcheck/report.h"

static void put_comparison(json_writer *json, const checked_output *output)
{
    json_text(json, "name", output->name);
    json_flag(json, "ok", output_passes(output));
    json_number(json, "max_abs_error", output->result.max_abs_error);
    json_number(json, "max_rel_error", output->result.max_rel_error);
    json_number(json, "cosine", output->result.cosine);
    json_flag(json, "near_tie", output->explanation == EXPLANATION_NEAR_TIE);
    json_flag(json, "amplified", output->explanation == EXPLANATION_AMPLIFIED);
    json_flag(json, "random", output->explanation == EXPLANATION_RANDOM);
    json_text(json, "difference", output->result.summary);
}

static void put_outputs(json_writer *json, const findings *found)
{
    json_begin_array(json, "outputs");
    for (size_t i = 0; i < found->output_count; i++) {
        json_begin_object(json, NULL);
        put_comparison(json, &found->outputs[i]);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "goldens");
    for (size_t i = 0; i < found->golden_count; i++) {
        json_begin_object(json, NULL);
        put_comparison(json, &found->goldens[i].verdict);
        json_text(json, "file", found->goldens[i].path);
        json_flag(json, "transposed", found->goldens[i].is_transposed);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Of a fused step: the first operator that does more than prepare an operand. */
static const char *main_operator(node_list nodes)
{
    for (size_t i = 0; i < nodes.count; i++)
        if (nodes.items[i]->op->family != PRT_FAMILY_DEQUANTIZE && nodes.items[i]->op->family != PRT_FAMILY_PAD)
            return prt_operator_in_file(nodes.items[i])->name;
    return nodes.count ? prt_operator_in_file(nodes.items[0])->name : "";
}

static void put_culprits(json_writer *json, const findings *found, prt_region *region)
{
    static const char *const kinds[] = {
        [CULPRIT_WRONG] = "wrong",       [CULPRIT_HALF_RANGE] = "overflow",  [CULPRIT_DRIFT] = "drift",
        [CULPRIT_UNSTEADY] = "unsteady", [CULPRIT_REFUSED] = "refused",      [CULPRIT_MODEL] = "model",
        [CULPRIT_STATE] = "state",       [CULPRIT_CONVERSION] = "conversion"};

    json_begin_array(json, "culprits");
    for (const culprit *each = found->culprits; each != found->culprits + found->culprit_count; each++) {
        json_begin_object(json, NULL);
        json_texts(json, "nodes", names_of(each->nodes, region));
        json_text(json, "op", main_operator(each->nodes));
        json_text(json, "backend", each->backend);
        json_text(json, "cause", each->cause);
        json_text(json, "kind", kinds[each->kind]);
        json_text(json, "kernel", each->step ? each->step->kernel : "");
        if (each->kind == CULPRIT_CONVERSION)
            json_text(json, "source_node", each->source_node);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_steps(json_writer *json, const check *result, prt_region *region)
{
    json_begin_array(json, "steps");
    for (size_t i = 0; i < result->step_count; i++) {
        const checked_step *step = result->steps[i];
        json_begin_object(json, NULL);
        json_texts(json, "nodes", names_of(step->value_name ? (node_list){0} : step->nodes, region));
        json_text(json, "backend", step->backend);
        json_text(json, "kernel", step->kernel);
        json_text(json, "verdict", step_status(step));
        json_number(json, "ms", step->milliseconds);
        if (step->is_judged) {
            json_number(json, "isolated_error", step->error);
            json_number(json, "share_of_allowance", step->error_ratio);
        }
        if (step->drift >= 0)
            json_number(json, "cumulative_error", step->drift);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_repair(json_writer *json, const repair *result, prt_region *region)
{
    json_begin_object(json, "repair");
    json_flag(json, "ok", !result->failure);
    json_text(json, "summary", repair_text(result, region));
    json_number(json, "latency_ms_before", result->milliseconds_before);
    json_number(json, "latency_ms_after", result->milliseconds_after);
    json_begin_array(json, "pins");
    for (size_t i = 0; i < result->pin_count; i++) {
        json_begin_object(json, NULL);
        json_text(json, "node", result->pins[i].name);
        json_text(json, "placement", placement_text(result->pins[i].placement).text);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_ranking(json_writer *json, const ranking *ranks)
{
    json_begin_array(json, "layers");
    for (const ranked_layer *layer = ranks->layers; layer != ranks->layers + ranks->count; layer++) {
        json_begin_object(json, NULL);
        json_texts(json, "nodes", layer->nodes);
        json_text(json, "op", layer->operators);
        json_text(json, "value", layer->value);
        json_number(json, "own_snr_db", layer->own);
        json_number(json, "cumulative_snr_db", layer->cumulative);
        json_number(json, "lost_db", layer->lost);
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_object(json, "output_snr_db");
    for (size_t i = 0; i < ranks->output_names.count; i++)
        json_number(json, ranks->output_names.items[i], ranks->output_ratios[i]);
    json_end_object(json);
}

static void put_conversion(json_writer *json, const findings *found)
{
    const conversion *compared = found->conversion;

    json_begin_object(json, "conversion");
    json_flag(json, "ok", compared->is_sound && !compared->doubt);
    json_flag(json, "conclusive", !compared->doubt);
    json_text(json, "source", found->source);
    json_count(json, "operators", compared->operator_count);
    json_count(json, "matched", compared->matched_count);
    json_begin_array(json, "outputs");
    for (const converted_output *each = compared->outputs; each != compared->outputs + compared->output_count; each++) {
        json_begin_object(json, NULL);
        put_comparison(json, &each->verdict);
        json_flag(json, "noise", each->verdict.explanation == EXPLANATION_NARROWED);
        json_text(json, "source_name", each->source_name);
        json_flag(json, "transposed", each->is_transposed);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    put_ranking(json, &compared->ranks);
}

static void put_series(json_writer *json, const findings *found)
{
    const decoder *tokens = found->series->decoder;

    json_count(json, "runs", found->series->run_count);
    if (!found->ok)
        json_count(json, "failed_run", found->series->run_count);
    if (!tokens)
        return;
    json_begin_array(json, "tokens");
    for (size_t i = 0; i < tokens->chosen; i++)
        json_count(json, NULL, (uint64_t)chosen_token(tokens, 0, i));
    json_end_array(json);
}

void print_findings_as_json(const findings *found, prt_region *region)
{
    json_writer json = {.stream = stdout};

    json_begin_object(&json, NULL);
    json_flag(&json, "ok", found->ok);
    json_text(&json, "verdict", verdict_text(found, region));
    json_text(&json, "backend", found->flags->backend);
    json_text(&json, "device", found->shown->device ? found->shown->device : "cpu");
    if (found->series)
        put_series(&json, found);
    put_outputs(&json, found);
    put_culprits(&json, found, region);
    json_texts(&json, "notes", found->notes);
    if (found->lists_steps)
        put_steps(&json, found->shown, region);
    if (found->reproducer)
        json_text(&json, "reproducer", found->reproducer);
    if (found->repair)
        put_repair(&json, found->repair, region);
    if (found->conversion)
        put_conversion(&json, found);
    json_end_object(&json);
}
