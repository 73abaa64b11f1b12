#include "options/suites/suites.h"

#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "gemmscale_suites.h"

#define CCSD "o=64,v=256"
#define AO2MO "ao=256,mo=192"
#define ATTENTION "batch=2,heads=8,head_dim=128,seq=16384"

#define LAYER(mlp, sizes)                                                                          \
    {suite_transformer_attention, mlp}, sizes ",seq=tokens", "tokens", "bf16",                     \
        "one-layer,forward+backward", .narrow_output = true

/*
 * The Llama sizes are those of Llama 3.1 in models/sku_list.py of meta-llama/llama-models. GPT-3's
 * are those of examples/gpt3/train_gpt3_175b_distributed.sh in NVIDIA/Megatron-LM.
 */
static const gs_builtin_suite suites[] = {
    {"transformer", LAYER(suite_transformer_gated_mlp,
                          "tokens=4096,hidden=4096,ffn=4*hidden,heads=32,kv_heads=heads")},
    {"llama-8b",
     LAYER(suite_transformer_gated_mlp, "tokens=8192,hidden=4096,ffn=14336,heads=32,kv_heads=8")},
    {"llama-70b",
     LAYER(suite_transformer_gated_mlp, "tokens=8192,hidden=8192,ffn=28672,heads=64,kv_heads=8")},
    {"llama-405b",
     LAYER(suite_transformer_gated_mlp, "tokens=8192,hidden=16384,ffn=53248,heads=128,kv_heads=8")},
    {"gpt3-175b",
     LAYER(suite_transformer_mlp, "tokens=2048,hidden=12288,ffn=4*hidden,heads=96,kv_heads=heads")},
    {"ccsd-iteration", {suite_ccsd_iteration}, "o=32,v=256", .type = "f64", .contracts = true},
    {"ccsd", {suite_ccsd}, CCSD, .contracts = true},
    {"ao2mo", {suite_ao2mo}, AO2MO, .contracts = true},
    {"attention", {suite_attention}, ATTENTION, "seq", .contracts = true},
    {"large",
     {suite_ccsd, suite_ao2mo, suite_attention},
     CCSD "," AO2MO "," ATTENTION,
     "o,v,ao,mo,seq",
     .contracts = true},
    {"tccg", {suite_tccg}, .contracts = true},
};

static const char PREFIX[] = "suite:";

static gs_status find(const char *cases, int *index)
{
    const char *names[GS_COUNT(suites)];
    for (int i = 0; i < GS_COUNT(suites); i++)
        names[i] = suites[i].name;
    return gs_name_find("suite", cases + (gs_starts_with(cases, PREFIX) ? strlen(PREFIX) : 0),
                        names, GS_COUNT(names), index);
}

const gs_builtin_suite *gs_builtin_suite_find(const char *cases, bool contracts)
{
    int index;
    return find(cases, &index) == GS_OK && (contracts || !suites[index].contracts) ? &suites[index]
                                                                                   : NULL;
}

gs_status gs_builtin_suite_check(const char *cases, const gs_builtin_suite *suite)
{
    struct stat file;
    const bool prefixed = gs_starts_with(cases, PREFIX);
    const bool exists = !prefixed && stat(cases, &file) == 0;
    if (suite && exists && !S_ISDIR(file.st_mode))
        return GS_FAIL(
            GS_ERR_INPUT,
            "--cases %s is both a built-in suite and a file here; write ./%s for the file, or %s%s",
            cases, cases, PREFIX, suite->name);
    if (suite || exists || (!prefixed && strpbrk(cases, "/.")))
        return GS_OK;
    int index;
    if (find(cases, &index) == GS_OK)
        return GS_FAIL(GS_ERR_INPUT,
                       "the suite %s holds contractions; run it with gemmscale contract",
                       suites[index].name);
    return prefixed ? GS_ERR_INPUT
                    : GS_FAIL(GS_ERR_INPUT, "there is no file %.60s, and it is an %s", cases,
                              gs_error());
}

char *gs_builtin_suite_text(const gs_builtin_suite *suite)
{
    char *text = gs_text_format("%s", suite->files[0]);
    for (int i = 1; i < GS_COUNT(suite->files) && suite->files[i]; i++)
        gs_text_add(&text, "%s", strchr(suite->files[i], '\n'));
    return text;
}
