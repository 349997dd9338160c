/* One block of the class unit-16 (clause 7.2), for an equivalence checker: 16 products and a
 * binary32 accumulator. Every variable has a fixed width, every loop a constant bound, and every
 * shift a bounded distance. stdmm_block.v has the same steps under the same names. */
#include <stdint.h>

#define LANES 16
#define TOP 44        /* the place of a leading bit in step 3, four above any bit of a block sum */
#define NONE (-1024)  /* the exponent of zero */

/* A value is significand * 2^(exponent - TOP), with its leading bit at TOP unless it is zero. */
typedef struct {
    uint8_t negative, infinite, nan;
    int16_t exponent;
    uint64_t significand;
} stdmm_block_value;

/* magnitude * 2^unit, for a magnitude of at most TOP + 1 bits. */
static stdmm_block_value stdmm_block_normalised(uint8_t negative, uint64_t magnitude, int16_t unit)
{
    stdmm_block_value x = {negative, 0, 0, (int16_t)(unit + TOP), magnitude};
    for (int32_t step = 32; step > 0; step /= 2)
        if (x.significand >> (TOP + 1 - step) == 0) {
            x.significand <<= step;
            x.exponent = (int16_t)(x.exponent - step);
        }
    if (magnitude == 0)
        x.exponent = NONE;
    return x;
}

/* FMT-DECODE, for w bits of exponent and t of fraction. */
static stdmm_block_value stdmm_block_decode(uint32_t code, uint8_t w, uint8_t t)
{
    uint32_t ones = (1u << w) - 1, field = code >> t & ones, fraction = code & ((1u << t) - 1);
    int16_t unit = (int16_t)((int32_t)(field ? field : 1) - (int32_t)(ones / 2) - t);
    stdmm_block_value x = stdmm_block_normalised(code >> (w + t) & 1,
                                                 (uint32_t)(field != 0) << t | fraction, unit);
    x.infinite = field == ones && fraction == 0;
    x.nan = field == ones && fraction != 0;
    return x;
}

/* BLK-ACCUMULATE, BLK-OVERFLOW, SPC-ZERO: the code of the rounded sum of two finite values. */
static uint32_t stdmm_block_accumulate(stdmm_block_value x, stdmm_block_value y)
{
    uint8_t swap = y.exponent > x.exponent
                   || (y.exponent == x.exponent && y.significand > x.significand);
    stdmm_block_value larger = swap ? y : x, smaller = swap ? x : y;
    int16_t gap = (int16_t)(larger.exponent - smaller.exponent);
    uint8_t distance = (uint8_t)(gap > TOP ? TOP + 1 : gap);
    uint64_t moved = smaller.significand >> distance;
    moved |= moved << distance != smaller.significand;
    uint64_t total = x.negative == y.negative ? larger.significand + moved
                                              : larger.significand - moved;
    uint8_t carry = total >> (TOP + 1) & 1;
    stdmm_block_value sum = stdmm_block_normalised(larger.negative, total >> carry | (total & 1),
                                                   (int16_t)(larger.exponent - TOP + carry));

    int16_t exponent = sum.exponent < -126 ? -126 : sum.exponent;
    int16_t tininess = (int16_t)(exponent - sum.exponent);
    uint8_t dropped = (uint8_t)(TOP - 23 + (tininess > 25 ? 25 : tininess));
    uint32_t kept = (uint32_t)(sum.significand >> dropped);
    uint64_t rest = sum.significand - ((uint64_t)kept << dropped);
    uint64_t half = (uint64_t)1 << (dropped - 1);
    uint32_t rank = ((uint32_t)(exponent + 126) << 23) + kept + (rest + (kept & 1) > half);
    if (rank == 0)
        return 0;
    return (uint32_t)sum.negative << 31 | (rank > 0x7f800000 ? 0x7f800000 : rank);
}

/* The operands are bfloat16, or binary16 if the flag is not 0. */
uint32_t stdmm_block(uint8_t is_binary16, const uint16_t a[LANES], const uint16_t b[LANES],
                     uint32_t c)
{
    stdmm_block_value addend = stdmm_block_decode(c, 8, 23);
    uint8_t nan = addend.nan, negative[LANES];
    uint8_t plus_infinity = addend.infinite && !addend.negative;
    uint8_t minus_infinity = addend.infinite && addend.negative;
    int16_t exponent[LANES], window = 2 * NONE;
    uint32_t product[LANES]; /* 22 bits, in units of 2^(exponent - 20) */
    int64_t sum = 0;         /* 41 bits, in units of 2^(window - 34) */

    for (int32_t k = 0; k < LANES; k++) { /* SPC-NAN, BLK-EXPONENT */
        stdmm_block_value x = is_binary16 ? stdmm_block_decode(a[k], 5, 10)
                                          : stdmm_block_decode(a[k], 8, 7);
        stdmm_block_value y = is_binary16 ? stdmm_block_decode(b[k], 5, 10)
                                          : stdmm_block_decode(b[k], 8, 7);
        product[k] = (uint32_t)(x.significand >> (TOP - 10)) * (uint32_t)(y.significand >> (TOP - 10));
        negative[k] = x.negative ^ y.negative;
        exponent[k] = (int16_t)(x.exponent + y.exponent);
        nan |= x.nan || y.nan || ((x.infinite || y.infinite) && product[k] == 0);
        plus_infinity |= (x.infinite || y.infinite) && !negative[k];
        minus_infinity |= (x.infinite || y.infinite) && negative[k];
        window = exponent[k] > window ? exponent[k] : window;
    }
    for (int32_t k = 0; k < LANES; k++) { /* BLK-CUT */
        int16_t distance = (int16_t)(window - exponent[k]);
        int64_t cut = (int64_t)((uint64_t)product[k] << 14 >> (distance > 36 ? 36 : distance));
        sum += negative[k] ? -cut : cut;
    }
    if (nan || (plus_infinity && minus_infinity))
        return 0x7fc00000;
    if (plus_infinity || minus_infinity)
        return plus_infinity ? 0x7f800000 : 0xff800000;
    return stdmm_block_accumulate(
        addend, stdmm_block_normalised(sum < 0, (uint64_t)(sum < 0 ? -sum : sum),
                                       (int16_t)(window - 34)));
}
