#include "device/kernel_type.h"

#include "base/text.h"

const char *gs_kernel_type_name(int type)
{
    return type < GS_FIRST_INTEGER ? gs_types[type].name : gs_key_names[type - GS_FIRST_INTEGER];
}

gs_status gs_kernel_type_parse(const char *text, int *type)
{
    gs_type real;
    if (gs_type_parse(text, &real) == GS_OK) {
        *type = (int)real;
        return GS_OK;
    }
    const char *names[GS_KERNEL_TYPES];
    for (int i = 0; i < GS_KERNEL_TYPES; i++) {
        names[i] = gs_kernel_type_name(i);
        GS_AUTO_FREE char *alias =
            gs_text_format("%sint%s", names[i][0] == 'u' ? "u" : "", names[i] + 1);
        if (i >= GS_FIRST_INTEGER && gs_name_equal(text, alias))
            text = names[i];
    }
    return gs_name_find("type", text, names, GS_KERNEL_TYPES, type);
}

const char *const gs_cache_names[GS_CACHES] = {"cold", "warm"};
