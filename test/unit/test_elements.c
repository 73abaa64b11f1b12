/* The 8- and 16-bit formats, exhaustively. */
#include <math.h>

#include "check.h"
#include "kernels/args.h"

static const gs_type small_types[] = {GS_F16, GS_BF16, GS_FP8};

TEST(known_values_decode)
{
    static const struct {
        gs_type type;
        unsigned bits;
        double value;
    } table[] = {{GS_F16, 0x3C00, 1},          {GS_F16, 0xC100, -2.5},     {GS_F16, 0x7BFF, 65504},
                 {GS_F16, 0x0001, 0x1p-24},    {GS_F16, 0x7C00, INFINITY}, {GS_BF16, 0x3F80, 1},
                 {GS_BF16, 0xC049, -3.140625}, {GS_FP8, 0x38, 1},          {GS_FP8, 0x7E, 448},
                 {GS_FP8, 0x81, -0x1p-9}};
    for (int i = 0; i < GS_COUNT(table); i++)
        assert_true(gs_decode_small(gs_format_of(table[i].type), table[i].bits) == table[i].value);
}

TEST(all_ones_is_nan_in_every_type)
{
    gs_scalar ones;
    memset(&ones, 0xFF, sizeof ones);
    for (int type = 0; type < GS_TYPE_COUNT; type++)
        assert_true(isnan(gs_load(gs_format_of((gs_type)type), &ones).re));
}

TEST(values_round_to_nearest_and_ties_to_even)
{
    for (int t = 0; t < GS_COUNT(small_types); t++) {
        gs_format format = gs_format_of(small_types[t]);
        unsigned sign = 1U << (8 * format.size - 1), bits = 1;
        for (; isfinite(gs_decode_small(format, bits)); bits++) {
            double below = gs_decode_small(format, bits - 1), value = gs_decode_small(format, bits);
            double tie = (below + value) / 2;
            assert_int_equal(gs_encode_small(format, value), bits);
            assert_int_equal(gs_encode_small(format, -value), bits | sign);
            assert_int_equal(gs_encode_small(format, tie), bits & ~1U);
            assert_int_equal(gs_encode_small(format, nextafter(tie, value)), bits);
            assert_int_equal(gs_encode_small(format, nextafter(tie, 0)), bits - 1);
        }
        assert_true(bits > sign / 2);
        assert_int_equal(gs_encode_small(format, 1e300), bits);
        assert_true(isnan(gs_decode_small(format, gs_encode_small(format, NAN))));
    }
}

RUN_TESTS(NULL, NULL)
