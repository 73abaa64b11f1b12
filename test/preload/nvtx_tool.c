/* Stands in for Nsight, through NVTX_INJECTION64_PATH: prints each range as it opens and closes. */
#include <stdio.h>

/* These follow NVTX's interface for tools, so that no CUDA header is needed. */
enum { CALLBACKS = 1, CORE_MODULE = 1, RANGE_PUSH_A = 9, RANGE_POP = 11 };
typedef void (*function)(void);
typedef struct {
    size_t size;
    int (*functions_of)(int module, function ***table, unsigned *count);
} callbacks;

static int push(const char *name)
{
    return fprintf(stderr, "nvtx: push %s\n", name);
}

static int pop(void)
{
    return fputs("nvtx: pop\n", stderr);
}

int InitializeInjectionNvtx2(const void *(*export_table)(unsigned));

int InitializeInjectionNvtx2(const void *(*export_table)(unsigned))
{
    const callbacks *offered = export_table(CALLBACKS);
    function **table;
    unsigned count;
    if (!offered->functions_of(CORE_MODULE, &table, &count) || count <= RANGE_POP)
        return 0;
    *table[RANGE_PUSH_A] = (function)push;
    *table[RANGE_POP] = (function)pop;
    return 1;
}
