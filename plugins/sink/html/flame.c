/*
 * The call tree, as lines of text for flame.js. A frame is "PARENT PLACE SAMPLES WEIGHT", with its
 * callees' samples and weight included; parents and places are counted from 1, and parent 0 is the
 * whole. A place is "KIND<tab>LIBRARY<tab>NAME".
 */
#include <stdlib.h>

#include "common/profile/text.h"
#include "common/render/escape.h"
#include "lib/human.h"
#include "sections.h"

struct frame {
    const struct profile_node *node;
    uint64_t samples;
    uint64_t weight;
};

/* A parent is at least as heavy as its child, and has the lower index: so it comes first. */
static int heaviest_first(const void *left, const void *right)
{
    const struct frame *a = left, *b = right;

    return a->weight != b->weight ? compare_numbers(b->weight, a->weight)
                                  : compare_numbers(a->node->index, b->node->index);
}

static void add_up(struct frame *frames, const struct pair_map *nodes)
{
    for (size_t i = nodes->count; i--;) {
        const struct profile_node *node = frames[i].node = pair_map_at(nodes, i);

        frames[i].samples += node->samples;
        if (__builtin_add_overflow(frames[i].weight, node->weight, &frames[i].weight))
            frames[i].weight = UINT64_MAX;
        if (node->parent == PROFILE_NO_NODE)
            continue;

        struct frame *parent = &frames[node->parent];
        parent->samples += frames[i].samples;
        if (__builtin_add_overflow(parent->weight, frames[i].weight, &parent->weight))
            parent->weight = UINT64_MAX;
    }
}

static size_t place_of(struct names *places, const struct profile_node *node)
{
    const struct perfrig_symbol *symbol = node->symbol;
    const char *kind = !symbol             ? "thread"
                       : symbol->is_kernel ? "kernel"
                       : symbol->name      ? "user"
                                           : "unnamed";
    LOCAL_BUFFER(name);
    LOCAL_BUFFER(line);

    profile_add_node_name(&name, node, " (inlined)");
    buffer_printf(&line, "%s\t", kind);
    escape_terminal(&line, symbol ? profile_library(symbol) : "thread");
    buffer_putc(&line, '\t');
    escape_terminal(&line, buffer_text(&name));

    size_t index = names_add(places, buffer_text(&line));
    places->failed |= name.failed || line.failed;
    return index + 1;
}

static void add_data(struct buffer *text, const struct frame *frames, size_t count, size_t *numbers)
{
    LOCAL_NAMES(places);

    buffer_puts(text, "<div class=\"frame-data\" hidden>");
    for (size_t i = 0; i < count; i++) {
        const struct profile_node *node = frames[i].node;

        numbers[node->index] = i + 1;
        buffer_printf(text, "%s%zu %zu %llu %llu", i ? "\n" : "",
                      node->parent == PROFILE_NO_NODE ? 0 : numbers[node->parent],
                      place_of(&places, node), (unsigned long long)frames[i].samples,
                      (unsigned long long)frames[i].weight);
    }
    buffer_puts(text, "</div><div class=\"place-data\" hidden>");
    for (size_t i = 0; i < places.count; i++) {
        buffer_putc(text, '\n');
        escape_xml(text, names_at(&places, i));
    }
    buffer_puts(text, "</div>");
    text->failed |= places.failed;
}

void draw_flame(struct page *page, const struct profile_series *series, size_t most_frames)
{
    struct buffer *text = &page->text;
    size_t count = series->nodes.count, shown = count < most_frames ? count : most_frames;
    struct frame *frames = calloc(count + 1, sizeof(*frames));
    size_t *numbers = calloc(count + 1, sizeof(*numbers));

    text->failed |= !frames || !numbers;
    if (frames && numbers) {
        add_up(frames, &series->nodes);
        qsort(frames, count, sizeof(*frames), heaviest_first);
        buffer_printf(text, "<div class=\"flame\" data-samples=\"%llu\" data-weight=\"%llu\"%s>",
                      (unsigned long long)series->samples, (unsigned long long)series->weight,
                      shown < count ? " data-thinned" : "");
        buffer_puts(text,
                    "<div class=\"tools\"><h4>Flame graph</h4><output></output>"
                    "<input type=\"search\" placeholder=\"Search\" aria-label=\"Search frames\">"
                    "<button>Reset zoom</button></div><div class=\"view\"><div></div></div>"
                    "<p class=\"detail\"></p><noscript>This needs JavaScript.</noscript>");
        add_data(text, frames, shown, numbers);
        if (shown < count)
            buffer_printf(
                text,
                "<p class=\"hint\">Thinned to the %s widest of %s frames. The rest count in "
                "their callers' width, and a search does not find them.</p>",
                human_count(shown).text, human_count(count).text);
        buffer_puts(text, "</div>\n");
    }
    free(frames);
    free(numbers);
}
