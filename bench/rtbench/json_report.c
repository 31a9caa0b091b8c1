/* rtbench's JSON report and its trace file. */
#include "bench/common/files.h"
#include "bench/common/json.h"
#include "bench/rtbench/machine.h"
#include "bench/rtbench/report.h"
#include "runtime/bind/plan.h"

static text_list node_names(const logged_step *step, prt_region *region)
{
    return names_of(origins_of(runs_nodes(step->key.kind) ? step->key.node : NULL, region), region);
}

static void put_latency(json_writer *json, const latencies *latency)
{
    json_count(json, "runs", latency->count);
    json_begin_object(json, "latency_ms");
    json_number(json, "min", latency->min);
    json_number(json, "median", latency->median);
    json_number(json, "p90", latency->p90);
    json_number(json, "p99", latency->p99);
    json_number(json, "max", latency->max);
    json_end_object(json);
}

static void put_tokens(json_writer *json, const char *key, const measurement *result, size_t sequence)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < (size_t)result->flags->state.generate; i++)
        json_count(json, NULL, (uint64_t)chosen_token(decoder_of(result), sequence, i));
    json_end_array(json);
}

static void put_generation(json_writer *json, const measurement *result, const step_totals *totals)
{
    const decoder *tokens = decoder_of(result);
    const generation *made = &result->generation;

    json_begin_object(json, "generation");
    json_text(json, "cache_precision", result->flags->shared.cache_precision);
    json_count(json, "prompt_tokens", tokens->prompt_length);
    json_number(json, "prompt_ms", made->prompt);
    json_begin_object(json, "token_ms");
    json_number(json, "min", result->latency.min);
    json_number(json, "median", result->latency.median);
    json_end_object(json);
    json_number(json, "binding_ms", made->binding);
    json_count(json, "fresh_bindings", made->fresh_bindings);
    json_count(json, "allocations", made->allocations);
    if (prt_plan_device_name(result->plan)) {
        json_count(json, "program_builds", made->program_builds);
        json_count(json, "launches", result->launches);
        json_count(json, "transfers", totals->transfers);
    }
    put_tokens(json, "tokens", result, 0);
    if (tokens->batch > 1) {
        json_begin_array(json, "sequences");
        for (size_t i = 0; i < tokens->batch; i++)
            put_tokens(json, NULL, result, i);
        json_end_array(json);
    }
    json_end_object(json);
}

static void put_fallbacks(json_writer *json, const step_log *log)
{
    json_begin_array(json, "fallbacks");
    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        if (!step->is_fallback || !step->key.node)
            continue;
        const prt_node *origin = prt_node_first_origin(step->key.node);
        json_begin_object(json, NULL);
        json_text(json, "node", origin->name);
        json_text(json, "op", prt_operator_in_file(origin)->name);
        json_text(json, "reason", step->reason ? step->reason : "");
        json_text(json, "backend", step->backend);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_step_members(json_writer *json, const logged_step *step, prt_region *region)
{
    json_texts(json, "nodes", node_names(step, region));
    json_text(json, "op", step_title(step, region));
    json_text(json, "backend", step->backend);
    json_text(json, "kernel", step->kernel);
    json_shape(json, "shape", &step->output.shape);
    json_text(json, "stored", prt_type_name(step->output.stored));
    if (step->value_name)
        json_text(json, "value", step->value_name);
}

static void put_steps(json_writer *json, const char *key, const step_log *log, bool with_times, prt_region *region)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < log->count; i++) {
        const logged_step *step = log->steps[i];
        json_begin_object(json, NULL);
        put_step_members(json, step, region);
        json_count(json, "depth", step->depth);
        json_flag(json, "fallback", step->is_fallback);
        json_flag(json, "tuned", step->is_tuned);
        json_text(json, "reason", step->reason ? step->reason : "");
        if (with_times) {
            json_count(json, "calls", step->calls);
            json_number(json, "ms", 1e3 * step->seconds);
            json_number(json, "gflops", step->seconds > 0 ? 1e-9 * step->flops / step->seconds : 0);
            json_number(json, "gbytes_per_second", step->seconds > 0 ? 1e-9 * step->bytes / step->seconds : 0);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_sums(json_writer *json, const step_log *log, prt_region *region)
{
    json_begin_object(json, "profile_sums");
    for (size_t by = 0; by < GROUPINGS; by++) {
        const time_sums sums = add_up_times(log, (grouping)by, region);
        json_begin_array(json, grouping_names[by]);
        for (const time_sum *sum = sums.items; sum != sums.items + sums.count; sum++) {
            json_begin_object(json, NULL);
            json_text(json, "name", sum->name);
            if (sum->backend)
                json_text(json, "backend", sum->backend);
            json_count(json, "steps", sum->steps);
            json_number(json, "ms", 1e3 * sum->seconds);
            json_end_object(json);
        }
        json_end_array(json);
    }
    json_end_object(json);
}

static void put_tuning(json_writer *json, const prt_tuning_report *tuning)
{
    json_begin_object(json, "tuning");
    json_flag(json, "from_cache", tuning->is_from_cache);
    json_count(json, "compared_steps", tuning->compared_steps);
    json_count(json, "moved_steps", tuning->moved_steps);
    json_number(json, "search_ms", 1e3 * tuning->search_seconds);
    if (tuning->moved_steps > 0) {
        json_number(json, "default_ms", 1e3 * tuning->default_seconds);
        json_number(json, "tuned_ms", 1e3 * tuning->tuned_seconds);
    }
    json_end_object(json);
}

void print_json_report(const measurement *result, prt_region *region)
{
    const bench_flags *flags = result->flags;
    const char *device = prt_plan_device_name(result->plan);
    const step_totals totals = add_up_steps(result);
    json_writer json = {.stream = stdout};

    json_begin_object(&json, NULL);
    json_text(&json, "model", flags->model);
    json_text(&json, "backend", flags->shared.backend);
    json_text(&json, "device", device ? device : "cpu");
    json_text(&json, "precision", flags->shared.precision);
    json_count(&json, "threads", prt_context_threads(result->context));
    put_processor(&json);
    json_number(&json, "load_ms", result->load);
    json_number(&json, "first_run_ms", result->first_run);
    put_latency(&json, &result->latency);
    if (decoder_of(result))
        put_generation(&json, result, &totals);
    json_count(&json, "flops", (uint64_t)totals.flops);
    json_count(&json, "peak_rss_bytes", result->peak_rss_bytes);
    json_count(&json, "arena_bytes", prt_context_arena_bytes(result->context));
    if (device)
        json_count(&json, "launches", result->launches);
    json_count(&json, "transfers", totals.transfers);
    json_count(&json, "reorders", totals.reorders);
    json_count(&json, "views", totals.views);
    json_begin_object(&json, "steps");
    for (size_t i = 0; i < COUNTED_BACKENDS; i++)
        json_count(&json, counted_backends[i], totals.on_backend[i]);
    json_end_object(&json);
    put_fallbacks(&json, &result->log);
    if (prt_context_tuning(result->context))
        put_tuning(&json, prt_context_tuning(result->context));
    if (flags->plan)
        put_steps(&json, "plan", &result->log, false, region);
    if (flags->profile) {
        put_sums(&json, &result->log, region);
        put_steps(&json, "profile", &result->log, true, region);
    }
    json_end_object(&json);
}

void write_trace(const measurement *result, const char *path, prt_region *region)
{
    buffered_file file;
    json_writer json = {.stream = open_buffered_file(&file)};

    json_begin_object(&json, NULL);
    json_text(&json, "displayTimeUnit", "ms");
    json_begin_array(&json, "traceEvents");
    for (const step_event *event = result->log.events; event != result->log.events + result->log.event_count; event++) {
        const text_list names = node_names(event->step, region);
        json_begin_object(&json, NULL);
        json_text(&json, "name", names.count ? names.items[0] : event->step->kernel);
        json_text(&json, "cat", event->step->backend);
        json_text(&json, "ph", "X");
        json_number(&json, "ts", 1e6 * event->start);
        json_number(&json, "dur", 1e6 * event->seconds);
        json_count(&json, "pid", 1);
        json_count(&json, "tid", 1);
        json_begin_object(&json, "args");
        put_step_members(&json, event->step, region);
        json_end_object(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
    commit_buffered_file(&file, path);
}
