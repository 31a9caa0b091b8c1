/* The elementwise functions of kernels/ops/elementwise/elementwise.h. APPLY_name is an expression in the operands x and
 * y and the attributes alpha and beta. */

#define APPLY_identity x
#define APPLY_maximum LARGER(x, y)
#define APPLY_minimum SMALLER(x, y)
#define APPLY_relu (x < 0 ? 0 : x)
#define APPLY_at_least (x < y ? y : x)
#define APPLY_at_most (x > y ? y : x)
#define APPLY_prelu (x < 0 ? x * y : x)

/* Programs with these have a WIDTH of 1, so that true is 1. */
#define APPLY_equal (x == y)
#define APPLY_less (x < y)
#define APPLY_less_or_equal (x <= y)
#define APPLY_greater (x > y)
#define APPLY_greater_or_equal (x >= y)

#if IS_REAL

/* Unlike clamp, this passes on a NaN. Mesa selects from vectors with masks, at three times the cost of scalars. */
#define BOUND(x, type, low, high) \
    x = x < low ? (type)low : x;  \
    x = x > high ? (type)high : x

INLINE vec bounded(vec x, float low, float high)
{
#if WIDTH == 4 && !ON_CPU
    BOUND(x.x, float, low, high);
    BOUND(x.y, float, low, high);
    BOUND(x.z, float, low, high);
    BOUND(x.w, float, low, high);
#else
    BOUND(x, vec, low, high);
#endif
    return x;
}

#if ON_CPU
/* For an exponent of a normal float. */
INLINE vec power_of_two(VECTOR(int) exponent)
{
    return PASTE(as_, VECTOR(float))((exponent + 127) << 23);
}

/* A CPU's library spends most of its time on the last bit. This is within 3 units in the last place. It writes x as
 * n ln 2 + r with a whole n and a small r, and returns 2^n times the Taylor series of exp(r). */
INLINE vec exponential(vec x)
{
    /* Adding this rounds to a whole number, which the sum then holds in its low bits. */
    const float rounder = 0x1.8p23f;
    const vec limited = bounded(x, -105, 89);
    const vec shifted = limited * M_LOG2E_F + rounder;
    const vec n = shifted - rounder;

    /* ln 2 is in two parts, so that n times the first is exact. */
    const vec r = (limited - n * 0.693359375f) + n * 2.12194440e-4f;
    const vec series = 1 + r * (1 + r * (0.5f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f))))));

    /* 2^n is in two factors, so that it reaches the subnormal numbers and infinity. */
    const VECTOR(int) power = PASTE(as_, VECTOR(int))(shifted) - as_int(rounder);
    const VECTOR(int) first = power >> 1;

    return series * power_of_two(first) * power_of_two(power - first);
}
#else
#define exponential(x) exp(x)
#endif

/* Zero and NaN stay as they are. */
INLINE vec sign_of(vec x)
{
    const vec unless_positive = x < 0 ? (vec)-1 : x;

    return x > 0 ? (vec)1 : unless_positive;
}

INLINE vec shrink(vec x, float threshold, float bias)
{
    const vec unless_below = x > threshold ? x - bias : (vec)0;

    return x < -threshold ? x + bias : unless_below;
}

INLINE vec logistic(vec x)
{
    return 1 / (1 + exponential(-x));
}

/* 1 - erf(x) for x >= 0, within 2e-7: formula 7.1.26 of Abramowitz and Stegun. */
INLINE vec error_tail(vec x)
{
    const vec t = 1 / (1 + 0.3275911f * x);

    return t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)))) *
           exponential(-x * x);
}

/* Near zero that formula has too large a relative error, and the Taylor series takes over. */
INLINE vec error_function(vec x)
{
    const vec s = x * x;
    const vec series = 1 + s * (-1 / 3.f + s * (0.1f + s * (-1 / 42.f + s * (1 / 216.f + s * (-1 / 1320.f)))));

    return s < 0.25f ? M_2_SQRTPI_F * x * series : copysign(1 - error_tail(fabs(x)), x);
}

INLINE vec gelu(vec x)
{
    const vec tail = 0.5f * error_tail(fabs(x) * M_SQRT1_2_F);

    return x * (x < 0 ? tail : 1 - tail);
}

INLINE vec gelu_tanh(vec x)
{
    return x * logistic(1.59576912f * (x + 0.044715f * x * x * x));
}

INLINE vec softplus(vec x)
{
    return (x > 0 ? x : 0) + log1p(exponential(-fabs(x)));
}

INLINE vec floored_remainder(vec x, vec y)
{
    const vec rest = fmod(x, y);

    return copysign(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
}

/* The correctly rounded square root, by the method of exact_quotients. The root of `square` is in [0.5, 1). */
INLINE vec exact_root(vec x)
{
#if DIVIDES_EXACTLY
    return sqrt(x);
#else
    const VECTOR(int) exponent = exponent_of(x);
    const vec fraction = fraction_of(x), square = (exponent & 1) != 0 ? 0.5f * fraction : fraction;
    const vec rough = sqrt(square);
    const VECTOR(uint) whole = CONVERT_LANES(uint, square * 0x1p25f) << 23;
    const VECTOR(uint) estimate = CONVERT_LANES(uint, rough * 0x1p24f);
    const vec rest = CONVERT_LANES(float, PASTE(as_, VECTOR(int))(whole - estimate * estimate));
    const VECTOR(int) steps = CONVERT_LANES(int, floor(ROUGH_QUOTIENT(rest, rough) * 0x1p-25f));
    const VECTOR(uint) below = estimate + PASTE(as_, VECTOR(uint))(steps);
    const VECTOR(int) past_half = PASTE(as_, VECTOR(int))(whole - below * (below + 1));
    const vec root = CONVERT_LANES(float, past_half > 0 ? below + 1 : below);

    return isnormal(rough) ? ldexp(root, ((exponent + 1) >> 1) - 24) : rough;
#endif
}

/* pow may be 16 units in the last place out, but a whole power that a float can hold must be exact. Beyond the 15th,
 * only those of a power of two fit. Repeated squaring gives them all. */
INLINE vec real_power(vec x, vec y)
{
    const VECTOR(int) count = CONVERT_LANES(int, fmin(fabs(y), 127));
    const VECTOR(int) is_power_of_two = (PASTE(as_, VECTOR(int))(x) & 0x7fffff) == 0;
    vec product = 1, factor = x;

    FOR_UNROLLED(bit, 7) {
        product = (count & (1 << bit)) != 0 ? product * factor : product;
        factor *= factor;
    }

    const vec whole_power = y < 0 ? exact_quotients(1, product) : product;
    const VECTOR(int) is_small = CONVERT_LANES(float, count) == fabs(y) && (count < 16 || is_power_of_two);

    return is_small && isnormal(product) ? whole_power : pow(x, y);
}

/* When one lane needs the argument reduction for 2^23 and beyond, PoCL 3.1 applies it to all, and it is wrong for small
 * angles. So a vector with both kinds is computed in two parts. */
#define IS_SMALL_ANGLE(x) (fabs(x) < 0x1p23f)
#if WIDTH == 1
#define PERIODIC(function, x) function(x)
#else
#define IN_TWO_PARTS(function, x) select(function(x), function(IS_SMALL_ANGLE(x) ? x : 0), IS_SMALL_ANGLE(x))
#define PERIODIC(function, x) (all(IS_SMALL_ANGLE(x)) ? function(x) : IN_TWO_PARTS(function, x))
#endif

#define APPLY_abs fabs(x)
#define APPLY_neg (-x)
#define APPLY_sign sign_of(x)
#define APPLY_ceil ceil(x)
#define APPLY_floor floor(x)
#define APPLY_round rint(x)
#define APPLY_reciprocal exact_quotients(1, x)
#define APPLY_sqrt exact_root(x)
#define APPLY_exp exponential(x)
#define APPLY_expm1 expm1(x)
#define APPLY_log log(x)
#define APPLY_log1p log1p(x)
#define APPLY_erf error_function(x)
#define APPLY_sin PERIODIC(sin, x)
#define APPLY_cos PERIODIC(cos, x)
#define APPLY_tan PERIODIC(tan, x)
#define APPLY_asin asin(x)
#define APPLY_acos acos(x)
#define APPLY_atan atan(x)
#define APPLY_sinh sinh(x)
#define APPLY_cosh cosh(x)
#define APPLY_tanh tanh(x)
#define APPLY_asinh asinh(x)
#define APPLY_acosh acosh(x)
#define APPLY_atanh atanh(x)
#define APPLY_clip bounded(x, alpha, beta)
#define APPLY_leaky_relu (x < 0 ? alpha * x : x)
#define APPLY_thresholded_relu (x > alpha ? x : 0)
#define APPLY_elu (x < 0 ? alpha * expm1(x) : x)
#define APPLY_selu (beta * APPLY_elu)
#define APPLY_celu (x < 0 ? alpha * expm1(x / alpha) : x)
#define APPLY_sigmoid logistic(x)
#define APPLY_hard_sigmoid bounded(alpha *x + beta, 0, 1)
#define APPLY_hard_swish (x * APPLY_hard_sigmoid)
#define APPLY_swish (x * logistic(alpha * x))
#define APPLY_gelu gelu(x)
#define APPLY_gelu_tanh gelu_tanh(x)
#define APPLY_softplus softplus(x)
#define APPLY_softsign (x / (1 + fabs(x)))
#define APPLY_mish (x * tanh(softplus(x)))
#define APPLY_shrink shrink(x, alpha, beta)
#define APPLY_affine (alpha * x + beta)
#define APPLY_scaled_tanh (alpha * tanh(beta * x))
#define APPLY_parametric_softplus (alpha * softplus(beta * x))
#define APPLY_is_nan (x != x)
#define APPLY_is_inf ((x == INFINITY && alpha != 0) || (x == -INFINITY && beta != 0))
#define APPLY_add (x + y)
#define APPLY_sub (x - y)
#define APPLY_mul (x * y)
#define APPLY_div exact_quotients(x, y)
#define APPLY_mean ((x + y) * 0.5f)
#define APPLY_pow real_power(x, y)
#define APPLY_mod floored_remainder(x, y)
#define APPLY_fmod fmod(x, y)
#define APPLY_bias_gelu gelu(x + y)
#define APPLY_bias_gelu_tanh gelu_tanh(x + y)
#define APPLY_swiglu (APPLY_swish * y)
#define APPLY_geglu (gelu(x) * y)
#define APPLY_geglu_tanh (gelu_tanh(x) * y)

/* Steps of larger operators. */
#define APPLY_square (x * x)
#define APPLY_cube (x * x * x)
#define APPLY_half_power (x == -INFINITY ? INFINITY : fabs(exact_root(x)))
#define APPLY_add_scaled (x + alpha * y)
#define APPLY_over_deviation (x / sqrt(y + alpha))

#elif defined(BITS)

/* Integers wrap, so their arithmetic is done in the unsigned type BITS. */
#define IS_SIGNED ((NUMBER)-1 < 0)
#define NEGATED(x) ((NUMBER)(0 - (BITS)(x)))

/* Dividing by 0 would trap, and so would dividing the lowest integer by -1. */
INLINE NUMBER truncated_quotient(NUMBER x, NUMBER y)
{
    if (y == 0)
        return 0;
    return IS_SIGNED && y == (NUMBER)-1 ? NEGATED(x) : x / y;
}

INLINE NUMBER truncated_remainder(NUMBER x, NUMBER y)
{
    return (IS_SIGNED && y == (NUMBER)-1) || y == 0 ? 0 : x % y;
}

INLINE NUMBER floored_remainder(NUMBER x, NUMBER y)
{
    const NUMBER rest = truncated_remainder(x, y);

    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

INLINE NUMBER integer_power(NUMBER x, NUMBER y)
{
    BITS result = 1, factor = x;

    /* Only 1 and -1 have whole reciprocals. */
    if (y < 0 && x != 1 && x != (NUMBER)-1)
        return 0;
    if (y < 0)
        return y & 1 ? x : 1;
    for (; y != 0; y >>= 1, factor *= factor)
        result *= y & 1 ? factor : 1;
    return result;
}

#define APPLY_abs (x < 0 ? NEGATED(x) : x)
#define APPLY_neg NEGATED(x)
#define APPLY_sign ((x > 0) - (x < 0))
#define APPLY_bitwise_not (~x)
#define APPLY_not (!x)
#define APPLY_add WRAPPED_SUM(x, y)
#define APPLY_sub ((BITS)x - (BITS)y)
#define APPLY_mul WRAPPED_PRODUCT(x, y)
#define APPLY_div truncated_quotient(x, y)
#define APPLY_pow integer_power(x, y)
#define APPLY_mod floored_remainder(x, y)
#define APPLY_fmod truncated_remainder(x, y)
#define APPLY_bitwise_and (x & y)
#define APPLY_bitwise_or (x | y)
#define APPLY_bitwise_xor (x ^ y)
#define APPLY_shift_left ((BITS)y < 8 * sizeof x ? (BITS)x << y : 0)
#define APPLY_shift_right ((BITS)y < 8 * sizeof x ? x >> y : -(x < 0))
#define APPLY_and (x && y)
#define APPLY_or (x || y)
#define APPLY_xor (!x != !y)

#endif

/* The host lists an epilogue's stages in STAGES, and its tensors in EACH_OPERAND. The kernel defines OPERAND(name,
 * number) and CONSTANTS, and has the running result in `value`. */
#define STAGE(stage, function, first, second)                                       \
    {                                                                               \
        const float alpha = CONSTANTS[stage].alpha, beta = CONSTANTS[stage].beta;   \
        const vec scalar = (vec)CONSTANTS[stage].scalar, x = (first), y = (second); \
        value = function;                                                           \
    }
#define DECLARE_OPERAND(name, number) , INPUT(name)
