#include "device/cuda/nvtx.h"

#include "gemmscale_config.h"

#if GS_HAVE_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#else
#define nvtxRangePushA(name) (void)(name)
#define nvtxRangePop()
#endif

void gs_nvtx_push(const char *name)
{
    nvtxRangePushA(name);
}

void gs_nvtx_pop(void)
{
    nvtxRangePop();
}
