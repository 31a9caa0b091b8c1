/* From exact sums to the output, by the formula of kernels/ops/quantized/integer_gemm.h. The output is int32 with
 * STORES_INT32, 8-bit with QUANTIZES, and otherwise real. With ADDS_RESIDUAL the 8-bit result is the first operand of
 * a quantized sum, whose second is `residual`, laid out as the output.
 *
 * With HAS_ROW_RANGES, each row of A has a scale and a zero point, which STORE_ROW_SUM applies.
 *
 * `parameters` has the arrays of prt_cl_channel_parameter. */

#define EPILOGUE_TENSORS \
    OUTPUT(output), INPUT(parameters), INPUT(a_scale), INPUT(a_zero_point), INPUT(residual) AND_SCALE_FAULT

#define A_ZERO_POINT (ZERO_POINT_IS_DATA && !HAS_ROW_RANGES ? (int)LOAD(a_zero_point, 0) : args.epilogue.a_zero_point)
#define PARAMETER(which, channel) LOAD_VECTOR(parameters, (which)*args.epilogue.parameter_stride + (channel))
#define REAL_PARAMETER(which, channel) PASTE(as_, VECTOR(float))(PARAMETER(which, channel))

/* Declares what STORE_SUM needs for a vector of channels. */
#define BEGIN_EPILOGUE(channel)                                                        \
    const float input_scale = SCALE_IS_DATA && !HAS_ROW_RANGES ? LOAD(a_scale, 0) : 1; \
    const vec multiplier = REAL_PARAMETER(PRT_CL_MULTIPLIERS, channel) * input_scale;  \
    const vec addend = REAL_PARAMETER(PRT_CL_ADDENDS, channel);                        \
    CHECK_SCALE(input_scale)

#define QUOTIENT(sum) multiply_then_add(TO_FLOAT(sum), multiplier, addend)
#define REQUANTIZED(sum) QUANTIZE_TO(QUOTIENT(sum), args.epilogue.result)

#if STORES_INT32
#define RESULT(place, sum) (sum)
#elif ADDS_RESIDUAL
#define RESULT(place, sum)                                                                                            \
    TO_STORED(output,                                                                                                 \
              QUANTIZE_TO(QUANTIZED_SUM(REQUANTIZED(sum), TO_FLOAT(LOAD_VECTOR(residual, place)), args.epilogue.add), \
                          args.epilogue.add.result))
#elif QUANTIZES
#define RESULT(place, sum) TO_STORED(output, REQUANTIZED(sum))
#else
#define RESULT(place, sum) QUOTIENT(sum)
#endif

/* The sum includes the bias. */
#define STORE_SUM(place, sum, lanes) STORE_LANES(output, place, RESULT(place, sum), lanes)
