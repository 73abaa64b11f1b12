/* The row's columns as text, and back. */
#include "check.h"
#include "record/row.h"

static const gs_column *column_named(const char *name)
{
    const gs_column *column = gs_columns;
    while (strcmp(column->name, name) != 0)
        column++;
    return column;
}

TEST(each_enum_has_the_name_that_files_hold)
{
    static const struct {
        const char *column, *text;
        int value;
    } names[] = {{"kind", "gemm", GS_KIND_GEMM},
                 {"kind", "contract", GS_KIND_CONTRACT},
                 {"kind", "links", GS_KIND_LINKS},
                 {"kind", "kernels", GS_KIND_KERNELS},
                 {"kind", "tune", GS_KIND_TUNE},
                 {"mode", "measured", GS_MODE_MEASURED},
                 {"mode", "shared-gpu", GS_MODE_SHARED_GPU},
                 {"mode", "replay", GS_MODE_REPLAY},
                 {"mode", "predicted", GS_MODE_PREDICTED},
                 {"status", "ok", GS_ROW_OK},
                 {"status", "skipped", GS_ROW_SKIPPED},
                 {"status", "failed", GS_ROW_FAILED},
                 {"status", "wrong", GS_ROW_WRONG},
                 {"status", "wrong-path", GS_ROW_WRONG_PATH},
                 {"device", "cuda", GS_DEVICE_CUDA},
                 {"device", "host", GS_DEVICE_HOST}};
    for (int i = 0; i < GS_COUNT(names); i++) {
        const gs_column *column = column_named(names[i].column);
        gs_row row;
        gs_row_clear(&row);
        assert_false(gs_row_knows(&row, column));
        gs_row_set_text(&row, column, names[i].text);
        assert_int_equal(*(const int *)gs_row_value(&row, column), names[i].value);
        assert_string_equal(gs_row_text(&row, column), names[i].text);
    }
}

TEST(a_status_of_a_later_release_is_not_taken_for_ok)
{
    gs_row row = {.status = GS_ROW_OK};
    gs_row_set_text(&row, column_named("status"), "okay");
    assert_int_not_equal(row.status, GS_ROW_OK);
    assert_string_equal(gs_row_name(&row, &row.status), "");
}

TEST(a_note_that_is_cut_says_so)
{
    gs_row row;
    gs_row_clear(&row);
    gs_row_note(&row, "%d%%", 1);
    gs_row_note(&row, "two");
    assert_string_equal(row.note, "1%; two");
    gs_row_note(&row, "%*s", (int)sizeof row.note, "three");
    assert_string_equal(row.note + sizeof row.note - sizeof "...", "...");
}

RUN_TESTS(NULL, NULL)
