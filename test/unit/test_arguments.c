/* The tables of options, and the one parser that reads them. */
#include "base/text.h"
#include "check.h"
#include "options/sweep.h"
#include "options/syntax.h"
#include "study/options.h"

static const gs_syntax *const syntaxes[] = {
    &gs_gemm_syntax,   &gs_contract_syntax, &gs_links_syntax, &gs_kernels_syntax,
    &gs_doctor_syntax, &gs_tune_syntax,     &gs_study_syntax};

TEST(no_two_options_of_a_command_are_spelt_alike)
{
    for (int i = 0; i < gs_option_count; i++)
        assert_int_equal(gs_option_find(gs_options[i].name), i);
    for (int s = 0; s < GS_COUNT(syntaxes); s++) {
        const gs_option *taken[GS_MAX_OPTIONS];
        int count = 0, room = GS_MAX_OPTIONS - gs_option_count;
        for (const gs_option *own = syntaxes[s]->own; own && own->name; own++) {
            assert_true(count < room);
            taken[count++] = own;
        }
        for (int i = 0; i < gs_option_count; i++)
            if (gs_options[i].flags & syntaxes[s]->shared)
                taken[count++] = &gs_options[i];
        for (int i = 0; i < count; i++) {
            assert_ptr_equal(gs_syntax_option(syntaxes[s], taken[i]->name), taken[i]);
            assert_int_equal(!taken[i]->argument, taken[i]->value.type == GS_VALUE_SWITCH);
            for (int j = 0; j < i && taken[i]->letter; j++)
                assert_int_not_equal(taken[i]->letter, taken[j]->letter);
        }
    }
}

TEST(a_study_takes_options_by_name_as_from_its_command_line)
{
    char *argv[] = {"study", "--ranks", "2", "--dry-run", "--sbatch=-p gpu", "doctor"};
    gs_study_line line;
    gs_arguments *arguments = &line.arguments;
    assert_ok(gs_study_line_read(&line, GS_COUNT(argv), argv));
    assert_true(line.repeat == 1 && line.dry_run);
    assert_ok(gs_arguments_give(arguments, "repeat", "3"));
    assert_ok(gs_arguments_give(arguments, "dry_run", "no"));
    assert_ok(gs_arguments_give(arguments, "sbatch", "-A 'a b'"));
    assert_true(line.repeat == 3 && !line.dry_run);
    assert_int_equal(line.sbatch.count, 4);
    assert_string_equal(line.sbatch.word[3], "a b");
    assert_refused(gs_arguments_give(arguments, "ranks", "4"), "--ranks: it is given twice");
    assert_refused(gs_arguments_give(arguments, "exe", ""), "--exe: it is empty");
    assert_refused(gs_arguments_give(arguments, "cpus-per-rank", "0"), "it must be 1 or more");
    assert_refused(gs_arguments_give(arguments, "type", "f64"), "study has no option --type");
    assert_int_equal(line.cpus_per_rank, 0);
    gs_study_line_free(&line);
}

TEST(a_listing_has_the_options_given_in_the_order_of_running)
{
    char *argv[] = {"gemm", "--out-type", "f16", "-n", "8:9", "--trace", "--type", "f64,bf16"};
    gs_arguments arguments = {0};
    assert_ok(gs_arguments_read(&gs_gemm_syntax, GS_COUNT(argv), argv, &arguments));
    GS_AUTO_FREE char *text = NULL;
    size_t size;
    gs_sweep sweep = {.listing = open_memstream(&text, &size)};
    assert_ok(gs_sweep_expand(&sweep, &arguments, false));
    fclose(sweep.listing);
    assert_string_equal(text, "type,n,out-type,trace\nf64,8,f32,true\nf64,9,f32,true\n"
                              "bf16,8,f16,true\nbf16,9,f16,true\n");
    gs_sweep_free(&sweep);
}

RUN_TESTS(NULL, NULL)
