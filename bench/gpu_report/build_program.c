/* Usage: build_program OPTIONS FILE
 * Builds a program on the first OpenCL device, for the sake of what Mesa prints meanwhile. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Mesa waits on a fence when it uploads a program's constants, and its stand-in for the kernel driver has no fences.
 * These take the place of libdrm's functions, and give it one that is always signalled. */
int drmSyncobjExportSyncFile(int device, uint32_t handle, int *file);
int drmSyncobjImportSyncFile(int device, uint32_t handle, int file);

int drmSyncobjExportSyncFile(int device, uint32_t handle, int *file)
{
    (void)device, (void)handle;
    *file = open("/dev/null", O_RDONLY);
    return 0;
}

int drmSyncobjImportSyncFile(int device, uint32_t handle, int file)
{
    (void)device, (void)handle, (void)file;
    return 0;
}

/* Leaves at once: tearing Mesa down is slow under an emulator. */
static _Noreturn void finish(int status, const char *message)
{
    puts(message);
    fflush(stdout);
    _Exit(status);
}

int main(int argc, char **argv)
{
    static char log[1 << 16];
    FILE *file = argc == 3 ? fopen(argv[2], "r") : NULL;
    char *source = NULL;
    size_t capacity = 0;
    cl_platform_id platform;
    cl_device_id device;
    cl_kernel kernel;

    if (file == NULL || getdelim(&source, &capacity, '\0', file) < 0)
        finish(2, "there is no source to read");
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS)
        finish(2, "there is no OpenCL device");

    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, NULL);

    if (clBuildProgram(program, 1, &device, argv[1], NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        finish(1, log);
    }
    if (clCreateKernelsInProgram(program, 1, &kernel, NULL) != CL_SUCCESS)
        finish(1, "the program does not hold exactly one kernel");
    finish(0, "");
}
