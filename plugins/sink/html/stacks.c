/*
 * Places, threads and source lines are lines of text, with tabs between their fields. Frames and
 * cells are numbers, five bits a character from the lowest: '?' + bits, and 32 more if more follow.
 *
 *   a frame   its distance from its parent, and its place. Frame 0 is the whole, and not written.
 *   a group   a slice, a thread, the least weight of a sample, 1 if some weigh more or else 0, and
 *             the number of cells that follow
 *   a cell    twice its frame's distance from that of the cell before it, plus 1 if its number of
 *             samples follows and is not 1; its weight above the least, if some weigh more; and
 *             its line, if the series has any
 */
#include "stacks.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/profile/text.h"
#include "common/render/escape.h"
#include "lib/human.h"
#include "lib/profile/identity.h"

struct frame {
    const struct profile_node *node;
    uint64_t weight; /* with its callees' */
};

/* What has become of a node. */
struct fate {
    uint32_t frame;
    uint32_t rest; /* the frame that stands for its callees that got none; or 0 */
    bool is_dropped;
};

static void add_number(struct buffer *text, uint64_t number)
{
    for (; number >= 32; number /= 32)
        buffer_putc(text, (char)('?' + 32 + number % 32));
    buffer_putc(text, (char)('?' + number));
}

/* A parent is at least as heavy as its child, and has the lower index: so it comes first. */
static int heaviest_first(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;

    return a->weight != b->weight ? compare_numbers(b->weight, a->weight)
                                  : compare_numbers(a->node->index, b->node->index);
}

static void add_weight(struct frame *frame, uint64_t weight)
{
    if (__builtin_add_overflow(frame->weight, weight, &frame->weight))
        frame->weight = UINT64_MAX;
}

static void rank_frames(struct frame *frames, const struct pair_map *nodes)
{
    for (size_t i = nodes->count; i--;) {
        const struct profile_node *node = frames[i].node = pair_map_at(nodes, i);

        add_weight(&frames[i], node->weight);
        if (node->parent != PROFILE_NO_NODE)
            add_weight(&frames[node->parent], frames[i].weight);
    }
    qsort(frames, nodes->count, sizeof(*frames), heaviest_first);
}

static const char *kind_of(const struct perfrig_symbol *symbol)
{
    if (!symbol)
        return "thread";
    if (symbol->flags & PERFRIG_SYMBOL_TRUNCATED)
        return "truncated";
    if (symbol->dso && !strcmp(symbol->dso, "[off CPU]"))
        return "wait";
    if (symbol->is_kernel)
        return "kernel";
    return symbol->name ? "user" : symbol->dso ? "unnamed" : "unmapped";
}

size_t place_number(struct names *places, const struct profile_node *node)
{
    LOCAL_BUFFER(name);
    LOCAL_BUFFER(line);

    profile_add_node_name(&name, node, " (inlined)");
    buffer_printf(&line, "%s\t", kind_of(node->symbol));
    escape_terminal(&line, node->symbol ? profile_library(node->symbol) : "thread");
    buffer_putc(&line, '\t');
    escape_terminal(&line, buffer_text(&name));
    /* What another build would call it, where that differs. */
    if (node->symbol && node->symbol->name) {
        LOCAL_BUFFER(lasting);

        identity_add_function(&lasting, profile_name(node->symbol));
        if (strcmp(buffer_text(&lasting), buffer_text(&name)) != 0) {
            buffer_putc(&line, '\t');
            escape_terminal(&line, buffer_text(&lasting));
        }
        line.failed |= lasting.failed;
    }

    size_t index = names_add(places, buffer_text(&line));
    places->failed |= name.failed || line.failed;
    return index + 1;
}

static void add_frames(struct buffer *text, const struct frame *frames, size_t count, size_t kept,
                       struct fate *fates, struct names *places)
{
    struct fate whole = {0};
    uint32_t written = 0;

    buffer_puts(text, "<div class=\"frame-data\" hidden>");
    for (size_t i = 0; i < count; i++) {
        const struct profile_node *node = frames[i].node;
        struct fate *parent = node->parent == PROFILE_NO_NODE ? &whole : &fates[node->parent];

        if (i < kept) {
            fates[node->index].frame = ++written;
            add_number(text, written - parent->frame);
            add_number(text, place_number(places, node));
            continue;
        }
        if (!parent->rest) {
            parent->rest = ++written;
            add_number(text, written - parent->frame);
            add_number(text, names_add(places, "thinned\ttoo narrow to keep\t[thinned]") + 1);
        }
        fates[node->index] = (struct fate){parent->rest, parent->rest, true};
    }
    buffer_puts(text, "</div>");
}

static int by_group_and_frame(const void *left, const void *right)
{
    const struct cell *a = left, *b = right;

    return compare_numbers(a->slice, b->slice)     ?: compare_numbers(a->thread, b->thread)
           ?: compare_numbers(a->node, b->node) ?: compare_numbers(a->line, b->line);
}

/* Sorts them, joins those that are alike, and returns how many are left. */
static size_t join_cells(struct cell *cells, size_t count)
{
    size_t last = 0;

    qsort(cells, count, sizeof(*cells), by_group_and_frame);
    for (size_t i = 1; i < count; i++) {
        if (by_group_and_frame(&cells[last], &cells[i])) {
            cells[++last] = cells[i];
        } else {
            cells[last].samples += cells[i].samples;
            cells[last].weight += cells[i].weight;
        }
    }
    return count ? last + 1 : 0;
}

static void encode_group(struct buffer *text, const struct cell *cells, size_t count,
                         bool has_lines)
{
    uint64_t least = UINT64_MAX;
    bool weights_differ = false;

    for (size_t i = 0; i < count; i++)
        least = MIN(least, cells[i].weight / cells[i].samples);
    for (size_t i = 0; i < count; i++)
        weights_differ |= cells[i].weight != least * cells[i].samples;
    add_number(text, cells->slice);
    add_number(text, cells->thread);
    add_number(text, least);
    add_number(text, weights_differ);
    add_number(text, count);
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        uint64_t distance = cell->node - (cell > cells ? cell[-1].node : 0);

        add_number(text, 2 * distance + (cell->samples != 1));
        if (cell->samples != 1)
            add_number(text, cell->samples);
        if (weights_differ)
            add_number(text, cell->weight - least * cell->samples);
        if (has_lines)
            add_number(text, cell->line);
    }
}

static void encode_cells(struct buffer *text, const struct cell *cells, size_t count,
                         bool has_lines)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cells[end].key.b == cells[first].key.b)
            end++;
        encode_group(text, cells + first, end - first, has_lines);
    }
}

/* Where they take too much room, time is cut more coarsely: no sample is ever left out. */
static void add_cells(struct buffer *text, const struct slices *slices, struct cell *cells,
                      size_t most_bytes)
{
    size_t count = slices->cells.count, start = text->length;
    uint64_t width_ns = slices->width_ns;

    for (uint32_t slice_count = slices->count;; slice_count = (slice_count + 1) / 2) {
        count = join_cells(cells, count);
        buffer_printf(text,
                      "<div class=\"cell-data\" hidden data-slices=\"%u\" data-width=\"%llu\">",
                      slices->lacks_times ? 1 : slice_count, (unsigned long long)width_ns);
        encode_cells(text, cells, count, slices->lines.count);
        if (text->length - start <= most_bytes || slice_count == 1)
            break;
        buffer_set_length(text, start);
        width_ns *= 2;
        for (size_t i = 0; i < count; i++)
            cells[i].slice /= 2;
    }
    buffer_puts(text, "</div>");
    if (width_ns > slices->width_ns)
        buffer_printf(
            text, "<p class=\"hint\">To keep the page small, time is cut into slices of %s.</p>",
            human_duration((double)width_ns).text);
}

/* On a line of its own, which nothing in the name can end. */
static void add_entry(struct buffer *text, long number, const char *name)
{
    LOCAL_BUFFER(shown);

    escape_terminal(&shown, name);
    buffer_printf(text, "\n%ld\t", number);
    escape_xml(text, buffer_text(&shown));
    text->failed |= shown.failed;
}

static void add_names(struct buffer *text, const struct slices *slices, const struct names *places)
{
    buffer_puts(text, "<div class=\"place-data\" hidden>");
    for (size_t i = 0; i < places->count; i++) {
        buffer_putc(text, '\n');
        escape_xml(text, names_at(places, i));
    }
    buffer_puts(text, "</div><div class=\"thread-data\" hidden>");
    for (size_t i = 0; i < slices->threads.count; i++) {
        const struct sampled_thread *thread = pair_map_at(&slices->threads, i);

        add_entry(text, thread->tid, thread->comm && *thread->comm ? thread->comm : "[unknown]");
    }
    buffer_puts(text, "</div><div class=\"line-data\" hidden>");
    for (size_t i = 0; i < slices->lines.count; i++) {
        const struct source_line *line = pair_map_at(&slices->lines, i);

        add_entry(text, line->line, basename(line->file));
    }
    buffer_puts(text, "</div>");
    text->failed |= places->failed;
}

size_t add_stacks(struct buffer *text, const struct profile_series *series,
                  const struct slices *slices, struct names *places, struct allowance allowance)
{
    size_t count = series->nodes.count, kept = MIN(count, allowance.frames);
    struct frame *frames = calloc(count, sizeof(*frames));
    struct fate *fates = calloc(count, sizeof(*fates));
    struct cell *cells = calloc(slices->cells.count, sizeof(*cells));

    text->failed |= !frames || !fates || !cells;
    if (frames && fates && cells) {
        rank_frames(frames, &series->nodes);
        add_frames(text, frames, count, kept, fates, places);
        for (size_t i = 0; i < slices->cells.count; i++) {
            cells[i] = *(const struct cell *)pair_map_at(&slices->cells, i);
            cells[i].line = fates[cells[i].node].is_dropped ? 0 : cells[i].line;
            cells[i].node = fates[cells[i].node].frame;
        }
        add_cells(text, slices, cells, allowance.bytes);
        add_names(text, slices, places);
    }
    free(frames);
    free(fates);
    free(cells);
    return kept;
}
