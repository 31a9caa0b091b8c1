/* rtbench --list-devices and --peak, and what its reports say of the processor. */
#include "bench/rtbench/machine.h"

#include <inttypes.h>

#include "backends/opencl/inspect.h"
#include "bench/common/console.h"
#include "bench/common/json.h"
#include "bench/common/table.h"
#include "bench/common/text.h"
#include "kernels/simd/processor.h"

static void put_property(void *json, const char *key, const char *text, uint64_t number)
{
    if (text)
        json_text(json, key, text);
    else
        json_count(json, key, number);
}

static void add_property(void *data, const char *key, const char *text, uint64_t number)
{
    table *rows = data;

    if (text)
        add_row(rows, "  %s" TAB "%s", key, text);
    else
        add_row(rows, "  %s" TAB "%" PRIu64, key, number);
}

static void print_devices_as_json(const prt_options *options, const prt_device_info *devices, size_t count)
{
    json_writer json = {.stream = stdout};
    prt_error error;

    json_begin_object(&json, NULL);
    json_begin_array(&json, "devices");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(&json, NULL);
        json_count(&json, "index", i);
        json_text(&json, "name", devices[i].name);
        json_text(&json, "platform", devices[i].platform);
        json_text(&json, "driver", devices[i].driver);
        json_flag(&json, "is_gpu", devices[i].is_gpu);
        json_count(&json, "compute_units", devices[i].compute_units);
        json_count(&json, "memory_bytes", devices[i].memory_bytes);
        json_begin_object(&json, "properties");
        stop_on_failure(prt_cl_visit_properties(options, i, put_property, &json, &error), &error);
        json_end_object(&json);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

static void print_device_table(const prt_device_info *devices, size_t count, prt_region *region)
{
    table rows = {.region = region, .alignment = "rlrrll"};

    add_row(&rows, count ? "device" TAB "kind" TAB "units" TAB "memory" TAB "name" TAB "platform"
                         : "no OpenCL device: install your GPU's driver, or pocl-opencl-icd to use the CPU");
    for (size_t i = 0; i < count; i++)
        add_row(&rows, "%zu" TAB "%s" TAB "%zu" TAB "%s" TAB "%s" TAB "%s, driver %s", i,
                devices[i].is_gpu ? "GPU" : "not a GPU", devices[i].compute_units,
                size_text((double)devices[i].memory_bytes).text, devices[i].name, devices[i].platform,
                devices[i].driver);
    print_table(&rows);
}

static void print_properties(const prt_options *options, size_t index, prt_region *region)
{
    table rows = {.region = region, .alignment = "ll"};
    prt_error error;

    stop_on_failure(prt_cl_visit_properties(options, index, add_property, &rows, &error), &error);
    print_line("device %zu", index);
    print_table(&rows);
}

void print_devices(const shared_flags *flags, bool is_verbose, prt_region *region)
{
    const size_t count = prt_device_count();
    prt_device_info *devices = ALLOCATE(region, count, prt_device_info);
    shared_flags on_gpu = *flags;
    prt_error error;

    on_gpu.backend = "gpu";
    prt_options *options = options_from_flags(&on_gpu);

    for (size_t i = 0; i < count; i++)
        stop_on_failure(prt_device_describe(i, &devices[i], &error), &error);
    if (flags->json)
        print_devices_as_json(options, devices, count);
    else
        print_device_table(devices, count, region);
    for (size_t i = 0; i < count && is_verbose && !flags->json; i++)
        print_properties(options, i, region);

    /* Asking for a device that is not there gives the reason, such as the loader's. */
    if (count == 0 && is_verbose && prt_device_describe(0, &(prt_device_info){0}, &error) != PRT_OK)
        print_warning("%s", error.message);
    prt_options_destroy(options);
}

const char *describe_processor(prt_region *region)
{
    prt_processor processor;

    if (prt_processor_detect(&processor, NULL) != PRT_OK)
        return "none of this build's instruction sets";
    return format_text(region, "%s%s%s%s%s", prt_isa_name(processor.isa),
                       processor.has_dot_product ? ", dot product" : "", processor.has_i8mm ? ", i8mm" : "",
                       processor.has_half_arithmetic ? ", half arithmetic" : "",
                       processor.is_in_order ? ", in-order" : "");
}

void put_processor(json_writer *json)
{
    prt_processor processor;

    if (prt_processor_detect(&processor, NULL) != PRT_OK) {
        json_text(json, "processor", NULL);
        return;
    }
    json_begin_object(json, "processor");
    json_text(json, "instruction_set", prt_isa_name(processor.isa));
    json_flag(json, "dot_product", processor.has_dot_product);
    json_flag(json, "i8mm", processor.has_i8mm);
    json_flag(json, "half_arithmetic", processor.has_half_arithmetic);
    json_flag(json, "in_order", processor.is_in_order);
    json_count(json, "l1_bytes", processor.l1_bytes);
    json_count(json, "l2_bytes", processor.l2_bytes);
    json_end_object(json);
}

void print_peak(bool as_json)
{
    json_writer json = {.stream = stdout};
    prt_processor processor;
    prt_error error;

    stop_on_failure(prt_processor_detect(&processor, &error), &error);
    const double peak = prt_processor_peak(&processor);
    if (!as_json) {
        print_line("%.1f GFLOP/s on one core, with %s", peak, prt_isa_name(processor.isa));
        return;
    }
    json_begin_object(&json, NULL);
    json_number(&json, "peak_gflops", peak);
    json_text(&json, "instruction_set", prt_isa_name(processor.isa));
    json_end_object(&json);
}
