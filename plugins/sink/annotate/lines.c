/* A function's samples by source line, with the text of each. */
#include <sys/stat.h>

#include "common/profile/text.h"
#include "common/try.h"
#include "function.h"
#include "lib/file.h"
#include "lib/human.h"

#define LARGEST_SOURCE (64 << 20)
#define LONGEST_LINE 200

struct line {
    struct pair_key key; /* the number of its file, and its own */
    struct perfrig_location location;
    uint64_t weight;
    uint64_t samples;
};

struct lines {
    struct pair_map all;
    struct names files;
    const struct line **sorted;
    struct buffer source;
};

static void lines_free(struct lines *lines)
{
    pair_map_free(&lines->all);
    names_free(&lines->files);
    free(lines->sorted);
    buffer_free(&lines->source);
}

static int by_place(const void *left, const void *right)
{
    const struct line *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(a->key.a, b->key.a) ?: compare_numbers(a->key.b, b->key.b);
}

static bool is_file(struct buffer *path, struct stat *status)
{
    return !stat(buffer_text(path), status) && S_ISREG(status->st_mode);
}

/* Under the option's folder, by the longest end of its path that is there; else at that path. */
static void read_source(const struct function *function, const char *file, struct buffer *source,
                        struct buffer *notes)
{
    const char *folder = function->host->option(function->host, "source");
    const char *binary = function->rows[0]->symbol->dso;
    struct stat status, built;
    bool is_found = false;
    LOCAL_BUFFER(path);

    buffer_clear(source);
    for (const char *end = file; folder && end && !is_found; end = strchr(end + 1, '/')) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", folder, end);
        is_found = is_file(&path, &status);
    }
    if (!is_found) {
        buffer_clear(&path);
        buffer_puts(&path, file);
    }
    if (!is_file(&path, &status))
        buffer_printf(notes, "%s was not found; the option `source` names a folder that has it%c",
                      file, '\0');
    else if (!is_found && !stat(binary, &built) && status.st_mtime > built.st_mtime)
        buffer_printf(
            notes, "%s is newer than the program, so its text is left out (source=/ trusts it)%c",
            file, '\0');
    else if (file_read(buffer_text(&path), LARGEST_SOURCE, source))
        buffer_printf(notes, "%s cannot be read%c", buffer_text(&path), '\0');
    notes->failed |= path.failed || source->failed;
}

static void add_text_cell(struct grid *grid, const char *text, uint32_t line)
{
    while (--line && (text = strchr(text, '\n')))
        text++;
    text = text ? text + strspn(text, " \t") : "";

    LOCAL_BUFFER(cell);
    for (; !strchr("\r\n", *text) && cell.length < LONGEST_LINE; text++)
        buffer_putc(&cell, *text == '\t' ? ' ' : *text);
    grid_take(grid, STYLE_SHRINK, &cell);
}

static struct perfrig_error *gather(const struct function *function, struct lines *lines)
{
    const struct perfrig_host *host = function->host;

    for (size_t i = 0; i < function->row_count; i++) {
        struct perfrig_frame frame = function_frame(function, function->rows[i]->address);
        const struct perfrig_location *location = NULL;
        size_t count = 0;

        TRY(host->symbols->locations(host, &frame, &location, &count));

        struct line *line = pair_map_get(
            &lines->all, names_add(&lines->files, location->file ?: ""), location->line);
        TRY_ALLOC(host, line && !lines->files.failed);
        line->location = *location;
        line->weight += function->rows[i]->weight;
        line->samples += function->rows[i]->samples;
    }
    TRY_ALLOC(host, lines->sorted = pair_map_sorted(&lines->all, by_place));
    return NULL;
}

struct perfrig_error *lines_fill_grid(const struct function *function, struct grid *grid,
                                      struct buffer *notes)
{
    CLEANUP(lines_free) struct lines lines = {.all = PAIR_MAP_OF(struct line)};

    if (!(function->rows[0]->symbol->flags & PERFRIG_SYMBOL_HAS_LINES)) {
        buffer_printf(notes, "no source lines: there is no debug information; build with -g%c",
                      '\0');
        return NULL;
    }
    TRY(gather(function, &lines));
    grid_heading(grid, STYLE_RIGHT, "share");
    grid_heading(grid, STYLE_RIGHT, "samples");
    grid_heading(grid, STYLE_PLAIN, "line");
    grid_heading(grid, STYLE_PLAIN, "inlined from");
    grid_heading(grid, STYLE_PLAIN, "source");
    grid_end_row(grid);
    for (size_t i = 0; i < lines.all.count; i++) {
        const struct line *line = lines.sorted[i];
        const struct perfrig_location *location = &line->location;

        if (location->file && (!i || line->key.a != lines.sorted[i - 1]->key.a))
            read_source(function, location->file, &lines.source, notes);
        grid_cell(grid, STYLE_BOLD | STYLE_RIGHT,
                  human_share((double)line->weight / (double)function->weight).text);
        grid_cell(grid, STYLE_RIGHT, human_count(line->samples).text);
        if (location->file)
            grid_printf(grid, STYLE_SHRINK, "%s:%u", basename(location->file), location->line);
        else
            grid_cell(grid, STYLE_DIM, "no line info");
        grid_cell(grid, STYLE_DIM | STYLE_SHRINK | STYLE_CODE,
                  location->symbol->flags & PERFRIG_SYMBOL_INLINED ? profile_name(location->symbol)
                                                                   : "");
        if (location->file)
            add_text_cell(grid, buffer_text(&lines.source), location->line);
        grid_end_row(grid);
    }
    return NULL;
}
