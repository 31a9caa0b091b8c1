/* Divisions, roots and powers on a device that poses as an Adreno, and computes them as badly as OpenCL allows. */
#include <math.h>

#include "backends/opencl/device/api.h"
#include "bench/common/random.h"
#include "tests/backends/opencl/variants.h"

/* Division multiplies by a reciprocal that is too small, or for a negative divisor too large. Nothing may call fma. */
static const char faults[] = "#define ROUGH_QUOTIENT(x, y) ((x) * ((1 - 0x1p-22f * sign(y)) / (y)))\n"
                             "#undef sqrt\n#define sqrt(x) ((1 - 0x1p-22f) / rsqrt(x))\n"
                             "#undef pow\n#define pow(x, y) (pown(x, CONVERT_LANES(int, (vec)(y))) * (1 - 0x1p-20f))\n"
                             "#undef fma\n#define fma this_device_has_no_fma\n";

static void (*watch)(prt_cl_api *api);
static prt_cl_api watched;

static cl_program create_faulty_program(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                                        cl_int *code)
{
    const char *faulty[32];
    prt_region region = new_region();

    cr_assert(lengths == NULL && count <= PRT_COUNT(faulty));
    memcpy((void *)faulty, (const void *)texts, count * sizeof *texts);
    faulty[0] = format_text(&region, "%s%s", faults, texts[0]);

    cl_program program = watched.clCreateProgramWithSource(context, count, faulty, NULL, code);

    prt_region_release(&region);
    return program;
}

static cl_int describe_faulty_device(cl_device_id id, cl_device_info name, size_t size, void *value, size_t *length)
{
    const cl_int code = watched.clGetDeviceInfo(id, name, size, value, length);

    if (code == CL_SUCCESS && name == CL_DEVICE_SINGLE_FP_CONFIG)
        *(cl_bitfield *)value &= ~(cl_bitfield)(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT | CL_FP_FMA);
    return code;
}

static void add_faults(prt_cl_api *api)
{
    watch(api);
    watched = *api;
    api->clCreateProgramWithSource = create_faulty_program;
    api->clGetDeviceInfo = describe_faulty_device;
}

static prt_options faulty_options(void)
{
    prt_options options = device_options(ON_MOBILE);

    options.device_variant = PRT_VARIANT_ADRENO;
    watch = options.patch_opencl;
    options.patch_opencl = add_faults;
    return options;
}

enum { CASE_COUNT = 40000 };

/* Each case is (sqrt(square) / divisor) ^ exponent, so that one program serves for all three. */
typedef struct cases {
    size_t count;
    float *squares, *divisors, *exponents;
} cases;

static void add_case(cases *list, float square, float divisor, float exponent)
{
    cr_assert_lt(list->count, CASE_COUNT);
    list->squares[list->count] = square;
    list->divisors[list->count] = divisor;
    list->exponents[list->count++] = exponent;
}

static void add_exact_cases(cases *list)
{
    static const float edges[] = {0, -0.0F, 1, -3, 0x1p-126F, 0x1.fffffep127F, INFINITY, -INFINITY, NAN};

    for (int divisor = 1; divisor < 200; divisor++)
        for (int multiple = divisor; multiple <= 20 * divisor; multiple += divisor)
            add_case(list, (float)(multiple * multiple), (float)divisor, 1);
    for (int base = 3; base < 200; base++)
        for (int exponent = 0; pow(base, exponent) < 0x1p24; exponent++)
            add_case(list, (float)(base * base), base % 2 == 0 ? 1.0F : -1.0F, (float)exponent);
    for (int exponent = -126; exponent <= 126; exponent++)
        add_case(list, 4, 1, (float)exponent);
    for (size_t i = 0; i < PRT_COUNT(edges); i++)
        for (size_t j = 0; j < PRT_COUNT(edges); j++)
            add_case(list, edges[i], edges[j], 1);
}

/* A positive normal float, of any size. */
static float random_float(uint64_t *state)
{
    const uint64_t bits = draw_bits(state);

    return ldexpf(1 + (float)(bits & 0x7fffff) * 0x1p-23F, (int)((bits >> 23) % 254) - 126);
}

Test(opencl_division, quotients_roots_and_whole_powers_are_exact)
{
    const prt_options options = faulty_options();
    test_model *model = model_from_text("input s float32[%d]; input d float32[%d]; input e float32[%d]\n"
                                        "r = Sqrt(s); q = Div(r, d); y = Pow(q, e); output y",
                                        CASE_COUNT, CASE_COUNT, CASE_COUNT);
    cases list = {.squares = model->inputs[0].tensor.data,
                  .divisors = model->inputs[1].tensor.data,
                  .exponents = model->inputs[2].tensor.data};
    uint64_t state = 41;

    add_exact_cases(&list);
    while (list.count < CASE_COUNT) {
        const float square = random_float(&state), divisor = random_float(&state);

        add_case(&list, square, list.count % 2 == 0 ? divisor : -divisor, 1);
    }

    test_run *run = must_run(model, &options);
    const float *results = output_of(run, 0).data;

    for (size_t i = 0; i < CASE_COUNT; i++) {
        const float quotient = sqrtf(list.squares[i]) / list.divisors[i], result = results[i];
        const float expected = (float)pow((double)quotient, (double)list.exponents[i]);
        const bool is_same = result == expected && signbit(result) == signbit(expected);

        /* A device may flush a subnormal number to zero. */
        const bool is_tiny = fpclassify(expected) == FP_SUBNORMAL && fabsf(result) < 0x1p-126F;

        if (!is_same && !is_tiny && !(isnan(result) && isnan(expected)))
            cr_assert_fail("(sqrt(%a) / %a) ^ %g is %a, and not %a", list.squares[i], list.divisors[i],
                           list.exponents[i], result, expected);
    }
    free_test_run(run);
    free_test_model(model);
}

Test(opencl_division, the_mean_of_equal_numbers_is_that_number)
{
    enum { CHANNELS = 200, LENGTH = 41 };
    const prt_options options = faulty_options();
    test_model *model = model_from_text("input x float32[1,%d,%d]; const last int64[1] = -1; a = ReduceMean(x, last)\n"
                                        "b = AveragePool(x) kernel_shape=[%d] pads=[1,0] strides=[2]; output a b",
                                        CHANNELS, LENGTH, LENGTH);
    float *values = model->inputs[0].tensor.data;

    for (size_t channel = 0; channel < CHANNELS; channel++)
        for (size_t i = 0; i < LENGTH; i++)
            values[channel * LENGTH + i] = (float)channel;

    test_run *run = must_run(model, &options);

    for (size_t output = 0; output < 2; output++) {
        const float *means = output_of(run, output).data;

        for (size_t channel = 0; channel < CHANNELS; channel++)
            cr_assert_eq(means[channel], (float)channel, "output %zu has %a for %zu", output, means[channel], channel);
    }
    free_test_run(run);
    free_test_model(model);
}
