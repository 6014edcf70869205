#include "common/results/tree.h"

#include <math.h>

#include "common/render/escape.h"
#include "common/results/facts.h"
#include "common/results/notes.h"
#include "lib/human.h"

/* With fewer of its top nodes, a tree may well lack the one that matters. */
#define ROOTS_OF_WHOLE_TREE 4
#define LEVEL_LIMIT 16

struct node {
    const struct figure *figure;
    struct node *parent, *child, *sibling;
    bool is_shown;
};

/* The total of one kind of core's node is all that the scope of that kind has to tell. */
bool figure_is_in_tree(const struct figure *figure)
{
    bool is_of_kind = strchr(figure->name, '.') && starts_with(figure->scope, "instance:");

    return figure->metric && figure->metric->level && (scope_is_total(figure->scope) || is_of_kind);
}

static bool is_flagged(const struct node *node)
{
    return node->figure->metric_flags & PERFRIG_METRIC_FLAGGED;
}

/* Each kind of core has a tree of its own, whose names start with its PMU's: cpu_core.NAME. */
static bool is_same_tree(const struct node *a, const struct node *b)
{
    const char *dot = strchr(a->figure->name, '.');

    return dot ? !strncmp(a->figure->name, b->figure->name, (size_t)(dot - a->figure->name) + 1)
               : !strchr(b->figure->name, '.');
}

static double weight(const struct node *node)
{
    return isnan(node->figure->value) ? -INFINITY : node->figure->value;
}

static void insert(struct node **list, struct node *node)
{
    uint32_t level = node->figure->metric->level;

    while (*list && ((*list)->figure->metric->level < level ||
                     ((*list)->figure->metric->level == level && weight(*list) >= weight(node))))
        list = &(*list)->sibling;
    node->sibling = *list;
    *list = node;
}

/* A parent's level is lower, so that no file can make a circle. */
static void link_nodes(struct node *nodes, size_t count, const struct names *names)
{
    for (struct node *node = nodes; node < nodes + count; node++) {
        const struct perfrig_metric *metric = node->figure->metric;
        size_t index = metric->parent ? names_find(names, metric->parent) : NO_NAME;

        if (index != NO_NAME && nodes[index].figure->metric->level < metric->level &&
            metric->level <= LEVEL_LIMIT)
            insert(&(node->parent = &nodes[index])->child, node);
    }
}

static void choose_shown(struct node *node, bool is_opened, bool unfolds)
{
    for (; node; node = node->sibling) {
        node->is_shown = is_opened || unfolds || !figure_is_quiet(node->figure);
        choose_shown(node->child, node->is_shown && is_flagged(node), unfolds);
        for (const struct node *child = node->child; child; child = child->sibling)
            node->is_shown |= child->is_shown;
    }
}

static size_t count_folded(const struct node *node)
{
    size_t count = 0;

    for (const struct node *child = node->child; child; child = child->sibling)
        if (!child->is_shown)
            count += !isnan(child->figure->value) + count_folded(child);
    return count;
}

static void add_marks(struct buffer *text, const struct node *node)
{
    const struct figure *figure = node->figure;

    if (figure->status == PERFRIG_IMPLAUSIBLE)
        buffer_puts(text, "implausible");
    else if (figure->metric_flags & PERFRIG_METRIC_MIXED_TIMES)
        buffer_puts(text, "mixed times");
    if (!node->parent && figure->metric->level > 1)
        buffer_printf(text, "%slevel %u", text->length ? ", " : "", figure->metric->level);
}

static void add_value(struct buffer *text, const struct figure *figure, double value)
{
    if (isnan(value) || strcmp(figure->unit, "%") != 0)
        buffer_puts(text, human_number(value).text);
    else
        buffer_printf(text, "%.1f", value);
}

static void add_mark_and_value(struct buffer *text, const struct figure *figure)
{
    buffer_puts(text, figure->status == PERFRIG_SCALED ? "~" : "");
    add_value(text, figure, figure->value);
}

static unsigned style_of(const struct node *node)
{
    if (!is_flagged(node))
        return STYLE_PLAIN;
    return node->figure->metric->better == PERFRIG_HIGHER_IS_BETTER ? STYLE_GOOD : STYLE_BAD;
}

static void add_rows(struct grid *grid, const struct node *node, int depth, bool is_markdown)
{
    LOCAL_BUFFER(cell);

    for (; node; node = node->sibling) {
        const struct figure *figure = node->figure;
        const struct perfrig_summary *summary = figure->summary;

        if (!node->is_shown)
            continue;
        for (int i = 0; i < depth; i++)
            buffer_puts(&cell, is_markdown ? "\u00a0\u00a0\u00a0\u00a0" : "  ");
        buffer_puts(&cell, figure->name);
        grid_take(grid, style_of(node), &cell);
        add_mark_and_value(&cell, figure);
        grid_take(grid, STYLE_RIGHT | STYLE_BOLD, &cell);
        grid_cell(grid, STYLE_JOINED, isnan(figure->value) ? "" : figure->unit);
        if (summary && summary->ci_low < summary->ci_high) {
            add_value(&cell, figure, summary->ci_low);
            buffer_puts(&cell, " to ");
            add_value(&cell, figure, summary->ci_high);
        }
        grid_take(grid, STYLE_RIGHT, &cell);
        grid_cell(grid, style_of(node), is_flagged(node) ? "flagged" : "");
        add_marks(&cell, node);
        if (count_folded(node))
            buffer_printf(&cell, "%s%zu folded", cell.length ? ", " : "", count_folded(node));
        grid_take(grid, STYLE_DIM, &cell);
        grid_end_row(grid);
        add_rows(grid, node->child, depth + 1, is_markdown);
    }
}

static void draw_rows(struct page *page, const struct node *roots)
{
    LOCAL_GRID(grid);

    if (page->is_markdown || roots->figure->summary) {
        grid_heading(&grid, STYLE_PLAIN, "");
        grid_heading(&grid, STYLE_RIGHT, roots->figure->summary ? "median" : "value");
        grid_heading(&grid, STYLE_JOINED, "");
        grid_heading(&grid, STYLE_RIGHT, "95% interval");
        grid_heading(&grid, STYLE_PLAIN, "");
        grid_heading(&grid, STYLE_PLAIN, "");
        grid_end_row(&grid);
    }
    add_rows(&grid, roots, 0, page->is_markdown);
    page_grid(page, &grid);
}

/* A page can hold the whole tree, since its reader can unfold it. */
static void draw_html(struct buffer *text, const struct node *node)
{
    LOCAL_BUFFER(marks);

    for (; node; node = node->sibling) {
        const struct figure *figure = node->figure;
        bool is_open = false;

        for (const struct node *child = node->child; child; child = child->sibling)
            is_open |= child->is_shown;
        buffer_printf(text, "<details class=\"%s\"%s><summary><span class=\"%s\">",
                      node->child ? "branch" : "leaf", is_open ? " open" : "",
                      style_class(style_of(node)));
        escape_xml(text, figure->name);
        buffer_puts(text, is_flagged(node) ? " <b>flagged</b></span><small>" : "</span><small>");
        buffer_clear(&marks);
        add_marks(&marks, node);
        escape_xml(text, buffer_text(&marks));
        buffer_puts(text, "</small><output>");
        add_mark_and_value(text, figure);
        escape_xml(text, isnan(figure->value) ? "" : figure->unit);
        buffer_printf(
            text,
            "</output><i class=\"%s\" style=\"--share:%.1f%%\"></i></summary><p class=\"hint\">",
            style_class(style_of(node)), fmin(fmax(figure->value, 0), 100));
        escape_xml(text, figure->metric->description ?: "");
        if (isnan(figure->value) && figure->reason) {
            buffer_puts(text, "<br>No value: ");
            escape_xml(text, figure->reason);
        }
        buffer_puts(text, "</p>");
        draw_html(text, node->child);
        buffer_puts(text, "</details>\n");
    }
    text->failed |= marks.failed;
}

/* The largest of those that are flagged; useful work only if nothing else is. */
static const struct node *find_worst(const struct node *node)
{
    const struct node *useful = NULL;

    for (; node; node = node->sibling) {
        if (!is_flagged(node) || (!node->parent && node->figure->metric->level > 1))
            continue;
        if (style_of(node) == STYLE_BAD)
            return node;
        useful = useful ?: node;
    }
    return useful;
}

static void draw_command(struct page *page, const struct perfrig_results *results,
                         const struct figure *figure)
{
    const char *target = job_setting(results, "run", "target");
    uint32_t columns = page->output.columns;
    LOCAL_BUFFER(command);

    buffer_printf(&command, "perfrig run -e %s -o hotspots", figure->metric->locate);
    if (target)
        buffer_printf(&command, " -s run.target=%s", target);
    if (*figure->workload->command)
        buffer_printf(&command, " -- %s", plain_command(results, figure->workload) ?: "COMMAND");
    /* On one line, so that it can be pasted. */
    page->output.columns = 0;
    page_note(page, STYLE_BOLD, "To find it in the code:", &command);
    page->output.columns = columns;
}

static void draw_bottleneck(struct page *page, const struct perfrig_results *results,
                            const struct node *roots)
{
    const struct node *last = NULL;
    size_t judged = 0;
    bool is_whole = true;
    LOCAL_BUFFER(text);

    for (const struct node *root = roots; root && root->figure->metric->level == 1;
         root = root->sibling) {
        judged +=
            !figure_is_quiet(root->figure) && (root->figure->metric_flags & PERFRIG_METRIC_JUDGED);
        is_whole &= !isnan(root->figure->value);
    }
    if (judged < ROOTS_OF_WHOLE_TREE || (!is_whole && !find_worst(roots)))
        return;
    for (const struct node *node = find_worst(roots); node; node = find_worst(node->child)) {
        buffer_printf(&text, "%s%s", last ? " > " : "", node->figure->name);
        last = node;
    }
    page_gap(page);
    if (!last) {
        buffer_puts(&text, "no node at the top of the tree is past its threshold.");
        page_note(page, STYLE_GOOD, "No bottleneck:", &text);
        return;
    }

    const char *description = last->figure->metric->description ?: "";
    buffer_printf(&text, ". %s%s", description,
                  *description && description[strlen(description) - 1] != '.' ? "." : "");
    page_note(page, style_of(last),
              style_of(last) == STYLE_BAD ? "Bottleneck:" : "Mostly useful work:", &text);
    if (last->figure->metric->locate)
        draw_command(page, results, last->figure);
}

static bool shows_value(const struct node *node)
{
    while (node && !(node->is_shown && !isnan(node->figure->value)) && !shows_value(node->child))
        node = node->sibling;
    return node;
}

static void add_notes(struct notes *notes, const struct node *node, bool *has_estimates)
{
    for (; node; node = node->sibling) {
        if (node->is_shown && isnan(node->figure->value))
            notes_add_missing(notes, node->figure, false);
        *has_estimates |= node->is_shown && node->figure->status == PERFRIG_SCALED;
        add_notes(notes, node->child, has_estimates);
    }
}

static void draw_tree(struct page *page, const struct perfrig_results *results, struct node *roots)
{
    bool has_estimates = false;
    LOCAL_NOTES(notes);
    LOCAL_BUFFER(hint);

    choose_shown(roots, false, page->unfolds);
    if (shows_value(roots) && page->is_html) {
        buffer_puts(&page->text, "<div class=\"tree\">");
        draw_html(&page->text, roots);
        buffer_puts(&page->text, "</div>");
    } else if (shows_value(roots)) {
        draw_rows(page, roots);
    }
    draw_bottleneck(page, results, roots);
    add_notes(&notes, roots, &has_estimates);
    notes_draw(&notes, page);
    if (!has_estimates)
        return;
    buffer_puts(&hint, "is scaled from part of the time, as the groups took turns. If the command "
                       "can run several times, "
                       "-s run.multiplex=drill or =passes counts each all the time.");
    page_gap(page);
    page_note(page, STYLE_CAUTION, "~", &hint);
}

void tree_draw(struct page *page, const struct figures *figures,
               const struct perfrig_results *results, const struct perfrig_workload *workload)
{
    LOCAL_NAMES(names);
    LOCAL_BUFFER(list);

    FOR_EACH_FIGURE (figure, figures)
        if (figure->workload == workload && figure_is_in_tree(figure) &&
            scope_is_total(figure->scope) && names_find(&names, figure->name) == NO_NAME &&
            names_add(&names, figure->name) != NO_NAME)
            buffer_append(&list, &(struct node){.figure = figure}, sizeof(struct node));
    if ((page->text.failed |= names.failed || list.failed) || !names.count)
        return;
    if (results->workload_count > 1)
        page_title(page, workload->label, &(struct buffer){0});

    struct node *nodes = (struct node *)(void *)list.data, *end = nodes + names.count;
    link_nodes(nodes, names.count, &names);
    for (const struct node *first = nodes; first < end; first++) {
        const struct node *earlier = nodes;
        struct node *roots = NULL;

        while (!is_same_tree(earlier, first))
            earlier++;
        for (struct node *node = nodes; earlier == first && node < end; node++)
            if (!node->parent && is_same_tree(node, first) && is_same_tree(first, node))
                insert(&roots, node);
        if (roots)
            draw_tree(page, results, roots);
    }
}
