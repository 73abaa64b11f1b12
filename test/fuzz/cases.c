/* A cases file, for gemm and for contract. The one that a study writes must give the same cases. */
#include "study/cases.h"
#include "base/text_file.h"
#include "fuzz.h"
#include "options/sweep.h"
#include "study/options.h"

static gs_status expand(gs_sweep *sweep, const gs_arguments *arguments, const char *text,
                        int64_t size)
{
    *sweep = (gs_sweep){.table = {"cases", text_of((const uint8_t *)text, (size_t)size), size}};
    return gs_sweep_expand(sweep, arguments, false);
}

static void require_same(const gs_request *a, const gs_request *b)
{
    REQUIRE(strcmp(a->name, b->name) == 0 && a->seed == b->seed);
    REQUIRE(memcmp(a->spec.size, b->spec.size, sizeof a->spec.size) == 0);
    REQUIRE(a->spec.type == b->spec.type && a->spec.alpha.re == b->spec.alpha.re);
    REQUIRE(gs_case_out_type(&a->spec) == gs_case_out_type(&b->spec));
}

static void try_command(unsigned command, const char *text, int64_t size)
{
    gs_arguments arguments = {.command = command};
    arguments.text[gs_option_find("type")] = "f64,bf16";
    gs_sweep direct, studied = {0};
    if (expand(&direct, &arguments, text, size) == GS_OK) {
        char *copy = strdup(text), *spelt;
        REQUIRE(copy && gs_study_cases(&arguments, copy, &spelt) == GS_OK);
        REQUIRE(expand(&studied, &arguments, spelt, (int64_t)strlen(spelt)) == GS_OK);
        REQUIRE(studied.count == direct.count);
        for (int i = 0; i < direct.count; i++)
            require_same(&direct.requests[i], &studied.requests[i]);
        free(copy);
        free(spelt);
    }
    gs_sweep_free(&direct);
    gs_sweep_free(&studied);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    if (gs_text_decode(&text, size) == GS_OK) {
        int64_t length = (int64_t)strlen(text);
        try_command(GS_OPTION_OF_GEMM, text, length);
        try_command(GS_OPTION_OF_CONTRACT, text, length);
    }
    free(text);
    return 0;
}
