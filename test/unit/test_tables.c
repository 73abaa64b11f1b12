/* Cases and tuning files, as people and spreadsheets save them. */
#include <stdlib.h>

#include "base/cells.h"
#include "base/text.h"
#include "base/text_file.h"
#include "check.h"
#include "options/case_rows.h"
#include "options/sweep.h"
#include "options/syntax.h"
#include "record/tuning.h"
#include "run/tuning/lookup.h"

static const gs_arguments gemm = {.syntax = &gs_gemm_syntax};

/* Each case as "name m n alpha|". */
static gs_status read_cases(const char *text, char *shown, size_t size, FILE *listing)
{
    gs_sweep sweep = {.table = {"c.csv", strdup(text)}, .listing = listing};
    gs_status status = gs_sweep_expand(&sweep, &gemm, false);
    shown[0] = '\0';
    for (int i = 0; status == GS_OK && i < sweep.count; i++) {
        const gs_case *spec = &sweep.requests[i].spec;
        gs_text_set(shown, size, "%s%s %ld %ld %g|", shown, sweep.requests[i].name,
                    (long)spec->size[GS_ROWS], (long)spec->size[GS_COLUMNS], spec->alpha.re);
    }
    gs_sweep_free(&sweep);
    return status;
}

/* Directly, and from the file that a study makes of it. */
static void assert_cases(const char *text, const char *expected)
{
    char shown[256], *spelt;
    size_t size;
    FILE *listing = open_memstream(&spelt, &size);
    assert_ok(read_cases(text, shown, sizeof shown, listing));
    assert_string_equal(shown, expected);
    fclose(listing);
    assert_ok(read_cases(spelt, shown, sizeof shown, NULL));
    assert_string_equal(shown, expected);
    free(spelt);
}

TEST(untidy_cases_are_the_clean_ones)
{
    static const char *const files[] = {
        "name,m,n,alpha\na,4096,8,0.5\nb,16,32,\n",
        "\xEF\xBB\xBFsep=;\r\nAlpha;N;M;Name\r\n0,5;8,0;4.096;a\r\n;;;\r\n;32;16;b",
        "sep=|\rname|m|n|alpha\ra|4'096|8|5,0E-01\rb|16|32|\r",
        "Cases, second try\n\nname\tm\tn\talpha\na\t4\u202F096\t8.0\t0,5\nb\t16\t32\t\n",
        "Name,Ann,,,\n,,,,\n,name,m,n,alpha\n,a,\"4,096\",8,\"0,5\"\n,b\u00A0, 16 ,32,\n",
        "name;m;n;alpha;Remarks\n\"# a; b\";;;;\na;4\xA0\060\071\066;8;.5;gr\xF6\xDF\nb;16;32;;\n",
        "name,m,n,alpha\na,4096,8,0.5\nb,16,32,\nTotal,\"4,112\",40,0.5\n",
        "m,n,alpha,name,note\n4096,8,0.5,a,\n16,32,,b,\n4112,40,,,SUM\n",
    };
    for (int i = 0; i < GS_COUNT(files); i++)
        assert_cases(files[i], "a 4096 8 0.5|b 16 32 1|");
}

TEST(cases_that_resemble_clutter_are_kept)
{
    assert_cases("name,n\na,1\nb,2\ntotal,4\n", "a 1 1 1|b 2 2 1|total 4 4 1|");
    assert_cases("name,n\ntotal,1\ntotal,1\ntotal,2\n", "total 1 1 1|total 1 1 1|total 2 2 1|");
    assert_cases("name,n\n\"# 1\",4\nn,8\n", "# 1 4 4 1|n 8 8 1|");
    assert_cases("n;alpha\n4;1.500\n", "gemm 4 4 1.5|");
    assert_cases("m,n,notes\n16,384,\"two lines,\nof, notes\"\n1024,8,2026\n4.096E+03,8,\n",
                 "gemm 16 384 1|gemm 1024 8 1|gemm 4096 8 1|");
    assert_cases("Notes\nn\n4\n", "gemm 4 4 1|");
}

TEST(a_comment_with_a_cell_for_each_column_is_counted_for_the_warning)
{
    char text[] = "m\tname\tn\n# a\tb\n# padded\t\t\n# 1\tx\t2\n\t# 2\t64\n8\tx\t8\n";
    gs_case_rows rows;
    bool found;
    assert_ok(gs_case_rows_open(&rows, text, GS_OPTION_OF_GEMM));
    assert_ok(gs_case_rows_next(&rows, &found));
    assert_int_equal(rows.csv.line, 6);
    assert_int_equal(rows.csv.hidden_records, 2);
}

TEST(doubtful_cases_name_their_place)
{
    static const char *const table[][2] = {
        {"m;n\n4;4.000\n", "line 2: column 2: '4.000' is ambiguous; write 4000 or 4"},
        {"m;n\n4,000;4\n", "line 2: column 1: '4,000' is ambiguous"},
        {"n\n\"128,256\"\n", "write 128256, or a row for each value"},
        {"n,beta\n4,\"1,500\"\n", "line 2: column 2: '1,500' is ambiguous; write 1500 or 1.500"},
        {"n\n\"4,8\"\n", "line 2: column 1: -n: '4,8' is not a number"},
        {"a,64\nname,n\nb,8\n", "line 1: column 2: this looks like data"},
        {"Title\n\nn,tpye\n4,f64\n", "line 3: column 2: unknown column 'tpye'; did you mean type"},
        {"name,n,notes\na,4,096\n", "line 2: column 2: 4,096 may be one number"},
        {"n,name\n4,096,\n", "line 2: column 1: 4,096 may be one number"},
        {"name,m,n,k,notes\nffn,16,384,512,64\n", "may be one number"},
        {"n,alpha,notes\n64,0,5\n", "line 2: column 2: 0,5 may be one number"},
        {"n;name\n128 256;a\n", "write 128256, or a row for each value"},
        {"n\n1.05E+06\n", "line 2: column 1: '1.05E+06' may have lost digits"},
        {"n,notes\n1,\"about\n2,\n3,\"fine\"\n", "line 2: column 2: a stray quote"},
        {"n,notes\n1,slow\n2,\"\n3,\"\n4,\n", "line 3: column 2: a stray quote"},
        {"n,type\n4,dobule\n", "did you mean f64"},
        {"n,name\n4,gr\xF6\xDF\n", "line 2: column 2: it is not UTF-8"},
    };
    char shown[64];
    for (int i = 0; i < GS_COUNT(table); i++)
        assert_refused(read_cases(table[i][0], shown, sizeof shown, NULL), table[i][1]);
}

TEST(numbers_are_respelt_or_left_alone)
{
    static const char *const counts[][2] = {
        {"1.048.576", "1048576"}, {"4,096.00", "4096.00"}, {"4.096,00", "4096.00"},
        {"4,000", "4000"},        {"16,384", "16384"},     {"50,257", "50257"},
        {"1,5Ki", "1.5Ki"},       {"1,500Ki", "1,500Ki"},  {"40,96", "40,96"},
        {"1,024,5", "1,024,5"},   {"0,512", "0,512"},      {"auto", "auto"}};
    static const char *const reals[][2] = {{"\u22120,5", "-0.5"},    {"1.234,5", "1234.5"},
                                           {"1,234.5", "1234.5"},    {"0,125%", "0.125%"},
                                           {"1,5+2,5i", "1.5+2.5i"}, {"1 000", "1000"}};
    char cell[32];
    for (int i = 0; i < GS_COUNT(counts); i++) {
        gs_text_copy(cell, sizeof cell, counts[i][0]);
        assert_ok(gs_cell_respell_count(cell, ','));
        assert_string_equal(cell, counts[i][1]);
    }
    for (int i = 0; i < GS_COUNT(reals); i++) {
        gs_text_copy(cell, sizeof cell, reals[i][0]);
        assert_ok(gs_cell_respell_real(cell, ','));
        assert_string_equal(cell, reals[i][1]);
    }
}

static gs_status decode(const void *bytes, size_t size, char *shown, size_t room)
{
    char *text = malloc(size + 1);
    assert_non_null(text);
    memcpy(text, bytes, size);
    gs_status status = gs_text_decode(&text, size);
    gs_text_copy(shown, room, text);
    free(text);
    return status;
}

TEST(utf16_of_either_order_becomes_utf8)
{
    static const uint16_t units[] = {0xFEFF, 'n', 0xE9, 0x20AC, '\r', '\n', 0xD83D, 0xDE00};
    char bytes[sizeof units], text[32];
    for (size_t big = 0; big < 2; big++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (char)(units[i / 2] >> 8 * (i % 2 != big));
        assert_ok(decode(bytes, sizeof bytes, text, sizeof text));
        assert_string_equal(text, "n\u00E9\u20AC\n\U0001F600");
        for (size_t cut = 1; cut < 4; cut++)
            assert_refused(decode(bytes, sizeof bytes - cut, text, sizeof text), "its UTF-16");
        assert_refused(decode(bytes + 2, sizeof bytes - 2, text, sizeof text), "not UTF-8");
    }
}

TEST(a_hole_in_a_log_is_named_by_its_line)
{
    char text[32];
    assert_refused(decode("a\nb\nc\0\0d\n", 9, text, sizeof text), "line 3 has a NUL byte");
}

TEST(every_line_ends_in_lf_and_marks_go)
{
    static const char saved[] = "\uFEFFa\r\nb\r\rc\r\r\n\uFEFFd \xE9\n\r";
    char text[32];
    assert_ok(decode(saved, strlen(saved), text, sizeof text));
    assert_string_equal(text, "a\nb\n\nc\nd \xE9\n\n");
}

static char *repeated(const char *header, const char *row, int count)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs(header, out);
    for (int i = 0; i < count; i++)
        fputs(row, out);
    fclose(out);
    return text;
}

TEST(too_long_a_file_is_refused_before_anything_is_built)
{
    gs_arguments arguments = gemm;
    assert_ok(gs_arguments_give(&arguments, "k", "1:1000"));
    char *text = repeated("n\n", "4\n", 201);
    gs_sweep sweep = {.table = {"c.csv", text}};
    assert_refused(gs_sweep_expand(&sweep, &arguments, false),
                   "line 202: that is more than 200000");
    assert_null(sweep.requests);
    gs_sweep_free(&sweep);

    text = repeated("vendor,architecture,device,what,case,setting\n", "V,*,*,ctas,*,8\n", 100001);
    gs_tuning tuning = {0};
    assert_refused(gs_tuning_parse(&tuning, text, strlen(text), &gs_tuned_rules), "at most");
    assert_null(tuning.entries);
    gs_tuning_free(&tuning);
    free(text);
}

TEST(a_saved_tuning_file_keeps_its_remarks)
{
    char text[] = "sep=;\r\nOur cluster;;;\r\n\"# gemmscale tuning format 1\";;;\r\n# plain;;;\r\n"
                  "Gain;Setting;Case;What;Device;Architecture;Vendor;Notes;Remarks\r\n"
                  "\"# one; two\";;;\r\n"
                  "1,15;8,0;*;CTAS;A\u00A0100;*;V;\"caf\xE9\n# no comment\";more\r\n";
    gs_tuning tuning = {0};
    assert_ok(gs_tuning_parse(&tuning, text, strlen(text), &gs_tuned_rules));
    char *written;
    size_t size;
    FILE *out = open_memstream(&written, &size);
    gs_tuning_write(&tuning, out);
    fclose(out);
    assert_string_equal(written, "# gemmscale tuning format 1\n# Our cluster\n# plain\n# one; two\n"
                                 "vendor,architecture,device,what,case,setting,gain,note\n"
                                 "V,*,A 100,ctas,*,8.0,1.15,\"caf\xE9\n# no comment; more\"\n");
    free(written);
    gs_tuning_free(&tuning);
}

TEST(a_bad_tuning_file_names_its_cause)
{
    static const char *const table[][2] = {
        {"\"# gemmscale tuning format 2\",,\nother,columns\n", "a later gemmscale"},
        {"setting,vendor,architecture,device,what,case\n8,V,*,*,cats,*\n",
         "line 2: column 5: unknown thing to tune 'cats'; did you mean ctas"},
        {"vendor,architecture,device,what,case,setting,gain\nV,*,*,plan,*,panel=1,024\n",
         "line 2: column 7: '024' seems to belong to the setting"},
        {"vendor,architecture,device,what,case,setting,gain,note\nV,*,*,plan,*,grid=1x2,panel=96\n",
         "line 2: column 7: 'panel=96' seems to belong to the setting"},
        {"vendor,architecture,device,what,case,setting\nV,*,*,plan,type=f64,panel=8\n",
         "it lacks system="},
        {"vendor,architecture,device,what,case,setting\nV,*,*,nbody,type=f64 n=4Ki "
         "cache=warm,default\n",
         "n=4Ki: write it in plain digits"},
        {"V,*,*,wmma,*,default\nvendor,architecture,device,what,case,setting\n",
         "line 1: column 1: this looks like data"}};
    for (int i = 0; i < GS_COUNT(table); i++) {
        char text[128];
        gs_text_copy(text, sizeof text, table[i][0]);
        gs_tuning tuning = {0};
        assert_refused(gs_tuning_parse(&tuning, text, strlen(text), &gs_tuned_rules), table[i][1]);
        gs_tuning_free(&tuning);
    }
}

RUN_TESTS(NULL, NULL)
