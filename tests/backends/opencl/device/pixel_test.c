/* The OpenCL library on a Pixel, which exports two functions of its own in place of OpenCL's. TensorFlow Lite's loader
 * shows how they are called. */
#include "runtime/base/os.h"
#include "tests/bench/shell.h"

TestSuite(gpu_cli_pixel, .init = enter_scratch_folder, .fini = leave_scratch_folder);

Test(gpu_cli_pixel, its_library_is_switched_on_and_asked_for_each_function)
{
    static const char wrapper[] =
        "#include <dlfcn.h>\n"
        "static void *driver;\n"
        "void enableOpenCL(void) { driver = dlopen(\"libOpenCL.so.1\", RTLD_NOW); }\n"
        "void *loadOpenCLPointer(const char *name) { return driver ? dlsym(driver, name) : 0; }\n";

    save_onnx("relu.onnx", model_from_text("input x float32[8]; y = Relu(x); output y"));
    prt_os_replace_file("wrapper.c", "", 0, wrapper, strlen(wrapper));
    expect_says(shell("cc -shared -fPIC wrapper.c -ldl -o libOpenCL-pixel.so"), 0, "");
    expect_says(shell("PLUMBRT_OPENCL_LIBRARY=./libOpenCL-pixel.so rtbench relu.onnx "
                      "--backend=gpu --no-fallback --runs=1 --warmup=0"),
                0, "gpu, fp32, on ");
}
