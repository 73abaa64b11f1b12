/* A cases file, for gemm and for contract. The one that a study writes must give the same cases. */
#include "base/text_file.h"
#include "fuzz.h"
#include "options/sweep.h"
#include "options/syntax.h"

static gs_status expand(gs_sweep *sweep, const gs_arguments *arguments, const char *text,
                        FILE *listing)
{
    *sweep = (gs_sweep){.table = {"cases", text_of((const uint8_t *)text, strlen(text))},
                        .listing = listing};
    return gs_sweep_expand(sweep, arguments, false);
}

static void require_same(const gs_request *a, const gs_request *b)
{
    REQUIRE(strcmp(a->name, b->name) == 0 && a->seed == b->seed);
    REQUIRE(memcmp(a->spec.size, b->spec.size, sizeof a->spec.size) == 0);
    REQUIRE(a->spec.type == b->spec.type && a->spec.alpha.re == b->spec.alpha.re);
    REQUIRE(gs_case_out_type(&a->spec) == gs_case_out_type(&b->spec));
}

static void try_command(const gs_syntax *syntax, const char *text)
{
    gs_arguments arguments = {.syntax = syntax};
    gs_arguments_default(&arguments, "type", "f64,bf16");
    gs_sweep direct, studied = {0};
    char *spelt;
    size_t size;
    FILE *listing = open_memstream(&spelt, &size);
    REQUIRE(listing);
    gs_status status = expand(&direct, &arguments, text, listing);
    REQUIRE(fclose(listing) == 0);
    if (status == GS_OK) {
        REQUIRE(expand(&studied, &arguments, spelt, NULL) == GS_OK);
        REQUIRE(studied.count == direct.count);
        for (int i = 0; i < direct.count; i++)
            require_same(&direct.requests[i], &studied.requests[i]);
    }
    free(spelt);
    gs_sweep_free(&direct);
    gs_sweep_free(&studied);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    if (gs_text_decode(&text, size) == GS_OK) {
        try_command(&gs_gemm_syntax, text);
        try_command(&gs_contract_syntax, text);
    }
    free(text);
    return 0;
}
