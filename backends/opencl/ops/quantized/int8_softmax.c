/* Softmax on 8-bit tensors. */
#include <math.h>

#include "backends/opencl/launch/axis.h"
#include "backends/opencl/ops/quantized/int8.h"
#include "kernels/ops/quantized/qlinear.h"

static prt_status describe_softmax(prt_step *step)
{
    const prt_cl_fiber_work work = {.split = *PRT_GEOMETRY(&step->call, prt_axis_split),
                                    .reductions = 2,
                                    .partials = PRT_FLOAT32,
                                    .suits_sub_groups = true};
    const double scale = prt_operand_quantization(&step->call, 0).scale;
    prt_cl_int8_softmax_args args = {.result = prt_cl_quantization_of(prt_result_quantization(&step->call))};
    float exponentials[PRT_LOOKUP_SIZE];
    prt_cl_builder builder;
    prt_cl_slot table;

    for (size_t distance = 0; distance < PRT_LOOKUP_SIZE; distance++)
        exponentials[distance] = (float)exp(-fabs(scale) * (double)distance);
    PRT_TRY(prt_cl_upload_table(step, exponentials, PRT_LOOKUP_SIZE, &table));
    prt_cl_begin(&builder, step, &prt_cl_file_int8_softmax);
    prt_cl_write(&builder, "#define SIGN (%d)\n", scale < 0 ? -1 : 1);
    builder.width = 1;
    prt_cl_tensor(&builder, "output", prt_cl_output(step, 0));
    prt_cl_tensor(&builder, "input", prt_cl_input(step, 0));
    prt_cl_tensor(&builder, "table", table);
    return prt_cl_add_fiber_launch(&builder, &work, &args, sizeof args);
}

const char *prt_cl_claim_integer_softmax(const prt_step *step, prt_claim *claim)
{
    static const prt_cl_kernel kernel = {.base = PRT_CL_BASE("int8_softmax", .run = prt_cl_run),
                                         .describe = describe_softmax};

    return prt_cl_accept_integer(step, claim, &kernel);
}

PRT_CLAIM(INTEGER_SOFTMAX, prt_cl_claim_integer_softmax);
