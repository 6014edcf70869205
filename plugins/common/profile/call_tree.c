#include "common/profile/call_tree.h"

#include "common/profile/text.h"
#include "common/try.h"
#include "lib/human.h"

#define DEEPEST_INDENT 24

struct call {
    struct pair_key key; /* its parent's index plus 1, or 0; and its label's index */
    const struct profile_node *node;
    uint64_t weight;
    uint64_t self_weight;
    size_t depth;
};

struct call_tree {
    const struct profile_series *series;
    const struct call_tree_view *view;
    struct pair_map calls;
    struct names labels;
    size_t *label_of; /* by node, plus 1 */
    VEC(const struct profile_node *) path;
    const struct call **sorted;
    VEC(size_t) to_draw; /* places in `sorted` */
};

static void call_tree_free(struct call_tree *tree)
{
    pair_map_free(&tree->calls);
    names_free(&tree->labels);
    free(tree->label_of);
    VEC_FREE(&tree->path);
    free(tree->sorted);
    VEC_FREE(&tree->to_draw);
}

/* 0 without memory. */
static size_t label_of(struct call_tree *tree, const struct profile_node *node)
{
    size_t *label = &tree->label_of[node->index];
    LOCAL_BUFFER(text);

    if (*label)
        return *label;
    profile_add_node_name(&text, node, " (inlined)");
    buffer_printf(&text, "%c%s", '\1', node->symbol->dso ?: "");
    return *label = text.failed ? 0 : names_add(&tree->labels, text.data) + 1;
}

/* Under recursion, a stack counts once: from its outermost call down, or its innermost up. */
static bool add_stack(struct call_tree *tree, const struct profile_node *leaf)
{
    const struct call_tree_view *view = tree->view;
    bool has_started = !view->is_start;
    size_t parent = 0, depth = 0;

    tree->path.count = 0;
    for (const struct profile_node *node = leaf; node->symbol;
         node = pair_map_at(&tree->series->nodes, node->parent))
        if (!VEC_PUSH(NULL, &tree->path, node))
            return false;
    for (size_t i = 0; i < tree->path.count && (!view->most_depth || depth < view->most_depth);
         i++) {
        const struct profile_node *node =
            tree->path.items[view->goes_up ? i : tree->path.count - 1 - i];

        if (!has_started && !(has_started = view->is_start(view->context, node->symbol)))
            continue;

        size_t label = label_of(tree, node);
        struct call *call = label ? pair_map_get(&tree->calls, parent, label - 1) : NULL;
        if (!call)
            return false;
        call->node = node;
        call->depth = depth++;
        call->weight += leaf->weight;
        call->self_weight += node == leaf ? leaf->weight : 0;
        parent = pair_map_index(&tree->calls, call) + 1;
    }
    return true;
}

static int by_parent_and_weight(const void *left, const void *right, void *labels)
{
    const struct call *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(a->key.a, b->key.a) ?: compare_numbers(b->weight, a->weight)
               ?: strcmp(names_at(labels, a->key.b), names_at(labels, b->key.b));
}

/* The place in `sorted` of the first call with that parent, or of a later one. */
static size_t first_child(const struct call_tree *tree, uint64_t parent)
{
    size_t low = 0, high = tree->calls.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (tree->sorted[middle]->key.a < parent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_child(const struct call_tree *tree, size_t place, uint64_t parent)
{
    return place < tree->calls.count && tree->sorted[place]->key.a == parent;
}

static void start_row(const struct call_tree *tree, struct grid *grid, unsigned style,
                      uint64_t weight, uint64_t self_weight)
{
    double whole = (double)tree->series->weight;

    grid_cell(grid, style | STYLE_RIGHT, human_share((double)weight / whole).text);
    grid_cell(grid, STYLE_RIGHT, self_weight ? human_share((double)self_weight / whole).text : "");
}

static void add_indent(struct buffer *text, size_t depth)
{
    buffer_repeat(text, ' ', 2 * MIN(depth, DEEPEST_INDENT));
    if (depth > DEEPEST_INDENT)
        buffer_printf(text, "%zu: ", depth);
}

/* Sums a call and the smaller ones beside it. */
static void add_rest(const struct call_tree *tree, size_t place, struct grid *grid)
{
    const struct call *first = tree->sorted[place];
    uint64_t weight = 0;
    size_t count = 0;
    LOCAL_BUFFER(text);

    while (is_child(tree, place + count, first->key.a))
        weight += tree->sorted[place + count++]->weight;
    start_row(tree, grid, STYLE_DIM, weight, 0);
    grid_cell(grid, STYLE_PLAIN, "");
    add_indent(&text, first->depth);
    buffer_printf(&text, "and %s more", human_count(count).text);
    grid_take(grid, STYLE_DIM, &text);
    grid_end_row(grid);
}

static uint64_t weight_from(const struct call_tree *tree, size_t place)
{
    uint64_t weight = 0;

    for (size_t i = place; is_child(tree, i, tree->sorted[place]->key.a); i++)
        weight += tree->sorted[i]->weight;
    return weight;
}

/* Without recursion, since stacks can be thousands deep. */
static bool add_rows(struct call_tree *tree, const struct profile *profile, struct grid *grid)
{
    double least = tree->view->least_share * (double)weight_from(tree, 0);
    bool is_well = VEC_PUSH(NULL, &tree->to_draw, 0);
    LOCAL_BUFFER(text);

    while (is_well && tree->to_draw.count) {
        size_t place = tree->to_draw.items[--tree->to_draw.count];
        const struct call *call = tree->sorted[place];
        uint64_t number = pair_map_index(&tree->calls, call) + 1;

        if ((double)call->weight < least) {
            if ((double)weight_from(tree, place) >= least)
                add_rest(tree, place, grid);
            continue;
        }
        start_row(tree, grid, STYLE_BOLD, call->weight, call->self_weight);
        profile_add_library_cell(grid, profile, call->node->symbol);
        add_indent(&text, call->depth);
        profile_add_node_name(&text, call->node, " (inlined)");
        grid_take(grid, STYLE_SHRINK | STYLE_CODE, &text);
        grid_end_row(grid);
        if (is_child(tree, place + 1, call->key.a))
            is_well = VEC_PUSH(NULL, &tree->to_draw, place + 1);
        if (is_child(tree, first_child(tree, number), number))
            is_well &= VEC_PUSH(NULL, &tree->to_draw, first_child(tree, number));
    }
    return is_well;
}

struct perfrig_error *call_tree_fill_grid(const struct profile *profile,
                                          const struct profile_series *series,
                                          const struct call_tree_view *view, struct grid *grid)
{
    const struct perfrig_host *host = profile->host;
    CLEANUP(call_tree_free)
    struct call_tree tree = {series, view, .calls = PAIR_MAP_OF(struct call)};

    TRY_ALLOC(host, tree.label_of = calloc(series->nodes.count + 1, sizeof(*tree.label_of)));
    for (size_t i = 0; i < series->nodes.count; i++) {
        const struct profile_node *node = pair_map_at(&series->nodes, i);

        TRY_ALLOC(host, !node->weight || add_stack(&tree, node));
    }
    if (!tree.calls.count)
        return NULL;
    TRY_ALLOC(host, tree.sorted = calloc(tree.calls.count, sizeof(*tree.sorted)));
    for (size_t i = 0; i < tree.calls.count; i++)
        tree.sorted[i] = pair_map_at(&tree.calls, i);
    qsort_r(tree.sorted, tree.calls.count, sizeof(*tree.sorted), by_parent_and_weight,
            &tree.labels);
    grid_heading(grid, STYLE_RIGHT, "total");
    grid_heading(grid, STYLE_RIGHT, "self");
    grid_heading(grid, STYLE_PLAIN, "library");
    grid_heading(grid, STYLE_PLAIN,
                 view->goes_up ? "function, then its callers" : "function, then what it calls");
    grid_end_row(grid);
    TRY_ALLOC(host, add_rows(&tree, profile, grid));
    return NULL;
}
