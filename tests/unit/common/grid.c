#include "common/render/grid.h"
#include "unit.h"

static void add_row(struct grid *grid, const char *name, const char *value, const char *unit)
{
    grid_cell(grid, STYLE_SHRINK, name);
    grid_cell(grid, STYLE_PLAIN, "");
    grid_cell(grid, STYLE_RIGHT | STYLE_BOLD, value);
    grid_cell(grid, STYLE_JOINED, unit);
    grid_end_row(grid);
}

static void assert_drawn(const struct grid *grid, struct perfrig_output_info output,
                         const char *expected)
{
    LOCAL_BUFFER(text);

    grid_draw(grid, &output, 1, &text);
    assert_string_equal(buffer_text(&text), expected);
}

UNIT_TEST(columns_line_up_by_display_width)
{
    LOCAL_GRID(grid);

    add_row(&grid, "日本", "1", "ms");
    add_row(&grid, "e\xcc\x81", "200", "");
    add_row(&grid, "a\tbc", "30", "s");
    assert_drawn(&grid, (struct perfrig_output_info){0},
                 " 日本     1 ms\n"
                 " e\xcc\x81      200\n"
                 " a\\tbc   30 s\n");
}

UNIT_TEST(a_narrow_terminal_cuts_names_and_never_numbers)
{
    LOCAL_GRID(grid);

    add_row(&grid, "abcdefghijklmnopqrstuvwxyz", "1,234", "ms");
    assert_drawn(&grid, (struct perfrig_output_info){.columns = 30, .use_colour = 1},
                 " abcdefghijklmnop...  \033[1m1,234\033[0m ms\n");
}

UNIT_TEST(markdown_joins_units_and_drops_empty_columns)
{
    LOCAL_GRID(grid);
    LOCAL_BUFFER(text);

    grid_heading(&grid, STYLE_PLAIN, "name");
    grid_heading(&grid, STYLE_PLAIN, "unused");
    grid_heading(&grid, STYLE_RIGHT, "value");
    grid_end_row(&grid);
    add_row(&grid, "a|b", "1", "ms");
    grid_draw_markdown(&grid, &text);
    assert_string_equal(buffer_text(&text), "| name | value |\n| :-- | --: |\n| a\\|b | 1 ms |\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_line_up_by_display_width),
        cmocka_unit_test(a_narrow_terminal_cuts_names_and_never_numbers),
        cmocka_unit_test(markdown_joins_units_and_drops_empty_columns),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
