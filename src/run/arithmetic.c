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

void gs_row_cublas_arithmetic(gs_type type, gs_row *row)
{
    static const struct {
        const char *variable, *value;
        unsigned types;
    } overrides[] = {{"NVIDIA_TF32_OVERRIDE", "0", 1U << GS_TF32},
                     {"NVIDIA_TF32_OVERRIDE", "1", 1U << GS_F32 | 1U << GS_CF32},
                     {"CUBLAS_EMULATE_SINGLE_PRECISION", "1", 1U << GS_F32 | 1U << GS_CF32},
                     {"CUBLAS_EMULATE_DOUBLE_PRECISION", "1", 1U << GS_F64 | 1U << GS_CF64}};
    for (int i = 0; i < GS_COUNT(overrides); i++) {
        const char *variable = overrides[i].variable, *value = getenv(variable);
        if (!(overrides[i].types >> type & 1) || !value || strcmp(value, overrides[i].value) != 0)
            continue;
        gs_text_append(row->settings, sizeof row->settings, "%s%s=%s", row->settings[0] ? " " : "",
                       variable, value);
        gs_row_note(row, "%s=%s may change the arithmetic", variable, value);
    }
}
