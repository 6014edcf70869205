#include <jansson.h>

#include "common/render/escape.h"
#include "unit.h"

#define UNKNOWN "\xef\xbf\xbd"

static void assert_escapes(void (*escape)(struct buffer *, const char *), const char *string,
                           const char *expected)
{
    LOCAL_BUFFER(text);

    escape(&text, string);
    assert_string_equal(buffer_text(&text), expected);
}

UNIT_TEST(what_is_not_utf8_is_replaced)
{
    assert_escapes(escape_utf8, "größe 日本 🙂", "größe 日本 🙂");
    assert_escapes(escape_utf8, "gr\xf6\xdf", "gr" UNKNOWN UNKNOWN);
    assert_escapes(escape_utf8, "\xc0\xaf", UNKNOWN UNKNOWN);             /* overlong */
    assert_escapes(escape_utf8, "\xed\xa0\x80", UNKNOWN UNKNOWN UNKNOWN); /* surrogate */
    assert_escapes(escape_utf8, "\xf4\x90\x80\x80", UNKNOWN UNKNOWN UNKNOWN UNKNOWN); /* too high */
    assert_escapes(escape_utf8, "\xe6\x97", UNKNOWN UNKNOWN); /* cut, as the kernel cuts names */
}

UNIT_TEST(a_terminal_gets_no_commands)
{
    assert_escapes(escape_terminal, "\033[2J\a\r\n\x7f", "\\x1b[2J\\x07\\x0d\\n\\x7f");
    assert_escapes(escape_terminal, "\xc2\x9b \x9b \xe2\x80\x8f ü", "\\u009b \\x9b \\u200f ü");
}

UNIT_TEST(markup_stays_text)
{
    assert_escapes(escape_xml, "<a b=\"&'\">\n\x01\xef\xbf\xbf",
                   "&lt;a b=&quot;&amp;&#39;&quot;&gt;&#10;\\x01\\uffff");
    assert_escapes(escape_markdown, "wall_time _a_ [x](y) a|b",
                   "wall_time \\_a\\_ \\[x\\](y) a\\|b");
    assert_escapes(escape_markdown, "ask @all #1", "ask `@all` `#1`");
}

UNIT_TEST(a_spreadsheet_gets_no_formula)
{
    assert_escapes(escape_csv, "page-faults", "page-faults");
    assert_escapes(escape_csv, "a/b=1,c=\"2\"/", "\"a/b=1,c=\"\"2\"\"/\"");
    assert_escapes(escape_csv, "=1+1", "'=1+1");
    assert_escapes(escape_csv, " @SUM(1,2)", "\"' @SUM(1,2)\"");
}

UNIT_TEST(jansson_reads_any_string_back)
{
    static const char *const pieces[] = {"a",    "\"",   "\\",   "\n",          "\x01", "\x7f",
                                         "é",    "🙂", "\x80", "\xc2",        "\xe2", "\xed",
                                         "\xf4", "\xa0", "\xff", "\xe2\x80\xa8"};
    uint64_t seed = 3;

    for (int i = 0; i < 3000; i++) {
        LOCAL_BUFFER(string);
        LOCAL_BUFFER(valid);
        LOCAL_BUFFER(json);

        for (int length = i % 12; length; length--)
            buffer_puts(&string, pieces[unit_random(&seed) % (sizeof(pieces) / sizeof(*pieces))]);
        escape_utf8(&valid, buffer_text(&string));
        escape_json(&json, buffer_text(&string));

        json_t *read = json_loads(buffer_text(&json), JSON_DECODE_ANY, NULL);
        json_t *was_valid = json_string(buffer_text(&string));
        assert_non_null(read);
        assert_string_equal(json_string_value(read), buffer_text(was_valid ? &string : &valid));
        json_decref(read);
        json_decref(was_valid);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_utf8_is_replaced),
        cmocka_unit_test(a_terminal_gets_no_commands),
        cmocka_unit_test(markup_stays_text),
        cmocka_unit_test(a_spreadsheet_gets_no_formula),
        cmocka_unit_test(jansson_reads_any_string_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
