/* Text on the heap, in fixed fields and in CSV cells. */
#include "base/csv.h"
#include "base/text.h"
#include "check.h"

TEST(heap_text_grows_without_a_limit)
{
    GS_AUTO_FREE char *list = gs_text_empty();
    gs_text_join(&list, ", ", "%d", 1);
    gs_text_join(&list, ", ", "%d", 2);
    gs_text_add(&list, " (%s)", list);
    assert_string_equal(list, "1, 2 (1, 2)");
    gs_text_add(&list, "%100000s", "end");
    assert_int_equal(strlen(list), 100011);
}

TEST(a_field_shows_where_it_was_cut)
{
    char field[8];
    assert_true(GS_TEXT_SET(field, "%d", 123));
    assert_true(GS_TEXT_SET(field, "%s-%s", field, field));
    assert_string_equal(field, "123-123");
    assert_false(GS_TEXT_SET(field, "%d", 12345678));
    assert_string_equal(field, "1234...");
    assert_false(GS_TEXT_SET(field, "ab\u20AC\u20AC"));
    assert_string_equal(field, "ab...");
}

TEST(only_an_export_disarms_formulas)
{
    const char *const cells[] = {"-1", "", "=A1;\"b\"", "#3"};
    GS_AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    gs_csv_put_record(out, cells, GS_COUNT(cells));
    for (int i = 0; i < GS_COUNT(cells); i++) {
        gs_csv_put_text(out, cells[i]);
        fputc('|', out);
    }
    fclose(out);
    assert_string_equal(text, "-1,,\"=A1;\"\"b\"\"\",\"#3\"\n"
                              "'-1||\"'=A1;\"\"b\"\"\"|\"#3\"|");
}

RUN_TESTS(NULL, NULL)
