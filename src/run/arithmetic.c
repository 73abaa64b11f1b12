#include "run/arithmetic.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/text.h"

void gs_row_host_arithmetic(gs_device_kind device, gs_type type, gs_row *row)
{
    if (device != GS_DEVICE_HOST || !gs_types[type].tensor_cores)
        return;
    GS_ROW_SET(row, arithmetic, gs_types[GS_F32].name);
    gs_row_note(row, "the host multiplies it in f32");
}

static const struct override {
    const char *variable, *value;
    unsigned types;
} overrides[] = {{"NVIDIA_TF32_OVERRIDE", "0", 1U << GS_TF32},
                 {"NVIDIA_TF32_OVERRIDE", "1", 1U << GS_F32 | 1U << GS_CF32},
                 {"CUBLAS_EMULATE_SINGLE_PRECISION", "1", 1U << GS_F32 | 1U << GS_CF32},
                 {"CUBLAS_EMULATE_DOUBLE_PRECISION", "1", 1U << GS_F64 | 1U << GS_CF64}};

static bool applies(const struct override *o, gs_type type)
{
    const char *value = getenv(o->variable);
    return o->types >> type & 1 && value && strcmp(value, o->value) == 0;
}

void gs_row_cublas_settings(gs_type type, gs_row *row)
{
    for (const struct override *o = overrides; o < overrides + GS_COUNT(overrides); o++)
        if (applies(o, type))
            GS_ROW_JOIN(row, settings, " ", "%s=%s", o->variable, o->value);
}

void gs_row_cublas_note(gs_type type, gs_row *row)
{
    for (const struct override *o = overrides; o < overrides + GS_COUNT(overrides); o++)
        if (applies(o, type))
            gs_row_note(row, "%s=%s may change the arithmetic", o->variable, o->value);
}
