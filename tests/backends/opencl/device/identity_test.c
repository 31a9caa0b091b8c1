/* Finding the library, choosing a device, and telling what it is and has. */
#include <stdlib.h>

#include "backends/opencl/device/features.h"
#include "tests/backends/opencl/device/fixtures.h"

Test(opencl_device, the_library_can_be_named)
{
    const prt_options options = device_options(ON_CPU);

    setenv("PLUMBRT_OPENCL_LIBRARY", "libnothing.so", 1);
    cr_expect_eq(prt_device_count(), 0);
    expect_refusal(options, PRT_DEVICE_ERROR, "PLUMBRT_OPENCL_LIBRARY: libnothing.so", small_model());
    setenv("PLUMBRT_OPENCL_LIBRARY", "libm.so.6", 1);
    expect_refusal(options, PRT_DEVICE_ERROR, "lacks clGetPlatformIDs", small_model());
}

static void pose_as_gpu(const char *vendor, const char *name)
{
    static const cl_device_type type = CL_DEVICE_TYPE_GPU;

    pose_answer(CL_DEVICE_TYPE, &type, sizeof type);
    pose_text(CL_DEVICE_VENDOR, vendor);
    pose_text(CL_DEVICE_NAME, name);
}

Test(opencl_device, each_gpu_gets_its_variant)
{
    static const struct {
        const char *vendor, *name;
        prt_device_variant variant;
    } gpus[] = {{"QUALCOMM", "QUALCOMM Adreno(TM)", PRT_VARIANT_ADRENO},
                {"QUALCOMM", "GPU", PRT_VARIANT_ADRENO},
                {"Mesa", "FD660", PRT_VARIANT_ADRENO},
                {"Mesa", "zink (Turnip Adreno (TM) 740)", PRT_VARIANT_ADRENO},
                {"ARM", "G715", PRT_VARIANT_MOBILE},
                {"Mesa", "Mali-G52 r1 (Panfrost)", PRT_VARIANT_MOBILE},
                {"Imagination Technologies", "BXE-4-32", PRT_VARIANT_MOBILE},
                {"Vivante Corporation", "GC7000", PRT_VARIANT_MOBILE},
                {"Mesa", "V3D 7.1", PRT_VARIANT_MOBILE},
                {"Intel(R) Corporation", "Intel(R) UHD Graphics 620", PRT_VARIANT_DESKTOP},
                {"NVIDIA Corporation", "Orin", PRT_VARIANT_DESKTOP},
                {"Swarm", "FDX", PRT_VARIANT_DESKTOP}};

    for (size_t i = 0; i < PRT_COUNT(gpus); i++) {
        pose_as_gpu(gpus[i].vendor, gpus[i].name);
        cr_expect_eq(examined_device()->profile.variant, gpus[i].variant, "%s", gpus[i].name);
    }
}

static void keep_first_warning(void *kept, const char *message)
{
    prt_error *error = kept;

    if (error->message[0] == '\0')
        prt_error_set(error, PRT_OK, "%s", message);
}

Test(opencl_device, an_old_gpu_is_passed_over_unless_it_is_chosen)
{
    prt_options options = device_options(ON_MOBILE);
    test_model *model = small_model();
    prt_error warning = {0};

    driver.has_old_gpu = true;
    prt_options_set_warning_handler(&options, keep_first_warning, &warning);
    expect_with_options(&options, "matmul", model);
    cr_expect(strstr(warning.message, "\"old\" has OpenCL 1.1"), "%s", warning.message);
    options.device = 0;
    expect_refusal(options, PRT_DEVICE_ERROR, "\"old\" has OpenCL 1.1, but the kernels need 1.2", model);
}

Test(opencl_device, a_device_without_the_compiler_that_is_needed)
{
    static const cl_bool no = CL_FALSE;
    const prt_options options = device_options(ON_MOBILE);

    pose_text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.1 ");
    expect_refusal(options, PRT_DEVICE_ERROR, "has OpenCL C 1.1", small_model());
    pose_answer(CL_DEVICE_COMPILER_AVAILABLE, &no, sizeof no);
    expect_refusal(options, PRT_DEVICE_ERROR, "has no compiler", small_model());
}

Test(opencl_device, an_embedded_profile_lists_its_64_bit_integers)
{
    pose_text(CL_DEVICE_EXTENSIONS, "cl_khr_int64_base_atomics");
    pose_text(CL_DEVICE_PROFILE, "FULL_PROFILE");
    cr_expect(examined_device()->limits.has_int64);
    pose_text(CL_DEVICE_PROFILE, "EMBEDDED_PROFILE");
    cr_expect_not(examined_device()->limits.has_int64);
    pose_text(CL_DEVICE_EXTENSIONS, "cl_khr_fp16  cles_khr_int64 ");
    cr_expect(examined_device()->limits.has_int64);
}

Test(opencl_device, an_extension_counts_only_with_what_its_kernels_need)
{
    static cl_bitfield capabilities;

    unsetenv("PLUMBRT_OPENCL_DISABLE");
    pose_text(CL_DEVICE_EXTENSIONS, "cl_khr_subgroups cl_khr_integer_dot_product");
    pose_answer(PRT_CL_DOT_PRODUCT_CAPABILITIES, &capabilities, sizeof capabilities);
    pose_text(CL_DEVICE_OPENCL_C_VERSION, "OpenCL C 1.2 ");
    pose_text(CL_DEVICE_VERSION, "OpenCL 1.2 ");
    cr_expect_eq(examined_device()->limits.features & ~PRT_CL_IMAGES, 0);
    capabilities = 1;
    pose_text(CL_DEVICE_VERSION, "OpenCL 3.0 ");
    cr_expect_eq(examined_device()->limits.features & ~PRT_CL_IMAGES, PRT_CL_SUB_GROUPS | PRT_CL_KHR_DOT_PRODUCT);
}
