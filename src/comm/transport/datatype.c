#include "comm/transport/datatype.h"

#include "kernels/element.h"

const gs_datatype_info gs_datatypes[GS_DATATYPES] = {
    [GS_DATA_F32] = {"f32", "float", 4, 8, 23},  [GS_DATA_F64] = {"f64", "double", 8, 11, 52},
    [GS_DATA_F16] = {"f16", "half", 2, 5, 10},   [GS_DATA_BF16] = {"bf16", "bfloat16", 2, 8, 7},
    [GS_DATA_E4M3] = {"fp8", "f8e4m3", 1, 4, 3}, [GS_DATA_E5M2] = {"fp8-e5m2", "f8e5m2", 1, 5, 2},
    [GS_DATA_I8] = {"i8", "int8", 1, 0, 0},      [GS_DATA_U8] = {"u8", "uint8", 1, 0, 0},
    [GS_DATA_I32] = {"i32", "int32", 4, 0, 0},   [GS_DATA_U32] = {"u32", "uint32", 4, 0, 0},
    [GS_DATA_I64] = {"i64", "int64", 8, 0, 0},   [GS_DATA_U64] = {"u64", "uint64", 8, 0, 0},
};

const char *const gs_reduction_names[GS_REDUCTIONS] = {"sum", "prod", "max",
                                                       "min", "avg",  "mulsum"};

/* The types that C has. */
#define EACH_NATIVE_TYPE(CASE)                                                                     \
    CASE(GS_DATA_F32, float)                                                                       \
    CASE(GS_DATA_F64, double)                                                                      \
    CASE(GS_DATA_I8, int8_t)                                                                       \
    CASE(GS_DATA_U8, uint8_t)                                                                      \
    CASE(GS_DATA_I32, int32_t)                                                                     \
    CASE(GS_DATA_U32, uint32_t)                                                                    \
    CASE(GS_DATA_I64, int64_t)                                                                     \
    CASE(GS_DATA_U64, uint64_t)

bool gs_datatype_is_narrow(gs_datatype type)
{
    return gs_datatypes[type].size <= 2 && gs_datatypes[type].fraction_bits > 0;
}

static gs_format format_of(gs_datatype type)
{
    const gs_datatype_info *info = &gs_datatypes[type];
    return (gs_format){info->size, 1, info->exponent_bits, info->fraction_bits};
}

#define LOAD(name, T)                                                                              \
    case name:                                                                                     \
        return (double)((const T *)data)[index];

double gs_datatype_load(gs_datatype type, const void *data, int64_t index)
{
    switch (type) {
        EACH_NATIVE_TYPE(LOAD)
    default:
        return gs_load(format_of(type), (const char *)data + index * gs_datatypes[type].size).re;
    }
}

#define STORE(name, T)                                                                             \
    case name:                                                                                     \
        ((T *)data)[index] = (T)value;                                                             \
        return;

void gs_datatype_store(gs_datatype type, void *data, int64_t index, double value)
{
    switch (type) {
        EACH_NATIVE_TYPE(STORE)
    default:
        gs_store(format_of(type), (char *)data + index * gs_datatypes[type].size,
                 (gs_scalar){value, 0});
    }
}

/* A loop for each reduction, so that the compiler can vectorise it. */
#define REDUCER(name, T)                                                                           \
    static void reduce_##T(gs_reduction reduction, T result[restrict], const T part[restrict],     \
                           int64_t count)                                                          \
    {                                                                                              \
        if (reduction == GS_PROD)                                                                  \
            for (int64_t i = 0; i < count; i++)                                                    \
                result[i] = (T)(result[i] * part[i]);                                              \
        else if (reduction == GS_MAX)                                                              \
            for (int64_t i = 0; i < count; i++)                                                    \
                result[i] = (T)(result[i] > part[i] ? result[i] : part[i]);                        \
        else if (reduction == GS_MIN)                                                              \
            for (int64_t i = 0; i < count; i++)                                                    \
                result[i] = (T)(result[i] < part[i] ? result[i] : part[i]);                        \
        else                                                                                       \
            for (int64_t i = 0; i < count; i++)                                                    \
                result[i] = (T)(result[i] + part[i]);                                              \
    }
EACH_NATIVE_TYPE(REDUCER)

#define REDUCE(name, T)                                                                            \
    case name:                                                                                     \
        reduce_##T(reduction, result, part, count);                                                \
        return;

/*
 * A product's 16-bit partial sums come this way, and must cost no more than f32 ones. Moved up by
 * `shift`, the bits of such a number are those of an f32 that is a fixed power of two times it.
 * What is not finite becomes NaN.
 */
GS_INLINE void add_halves(int shift, uint16_t *result, const uint16_t *part, int64_t count)
{
    enum { SIGN = 0x8000, SIZE = SIGN - 1, F32_FRACTION_BITS = 23 };
    const uint32_t infinite = SIZE >> (F32_FRACTION_BITS - shift) << (F32_FRACTION_BITS - shift);
    for (int64_t i = 0; i < count; i++) {
        const uint32_t a = result[i], b = part[i];
        union {
            uint32_t bits;
            float value;
        } sum = {(a & SIGN) << 16 | (a & SIZE) << shift},
          term = {(b & SIGN) << 16 | (b & SIZE) << shift};
        sum.value += term.value;
        uint32_t size = sum.bits << 1 >> 1;
        size = (size + (1U << (shift - 1)) - 1 + (size >> shift & 1)) >> shift;
        bool finite = (a & SIZE) < infinite && (b & SIZE) < infinite && size < infinite;
        result[i] = (uint16_t)(finite ? (sum.bits >> 16 & SIGN) | size : SIZE);
    }
}

void gs_reduce(gs_datatype type, gs_reduction reduction, void *result, const void *part,
               int64_t count)
{
    if (reduction == GS_SUM && type == GS_DATA_BF16) {
        add_halves(16, result, part, count);
        return;
    }
    if (reduction == GS_SUM && type == GS_DATA_F16) {
        add_halves(13, result, part, count);
        return;
    }
    switch (type) {
        EACH_NATIVE_TYPE(REDUCE)
    default:
        for (int64_t i = 0; i < count; i++) {
            double value = gs_datatype_load(type, result, i);
            reduce_double(reduction, &value, &(double){gs_datatype_load(type, part, i)}, 1);
            gs_datatype_store(type, result, i, value);
        }
    }
}

void gs_reduce_finish(gs_datatype type, gs_reduction reduction, int members, void *result,
                      int64_t count)
{
    for (int64_t i = 0; i < count && (reduction == GS_AVG || reduction == GS_MULSUM); i++) {
        double sum = gs_datatype_load(type, result, i);
        gs_datatype_store(type, result, i,
                          reduction == GS_AVG ? sum / members : sum * GS_MULSUM_FACTOR);
    }
}
