/* A line for each distinct stack, as flame graph tools read them. */
#include <math.h>
#include <stdlib.h>

#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/render/escape.h"
#include "common/results/pairing.h"
#include "common/try.h"
#include "lib/profile/identity.h"
#include "sides.h"

#define MOST_SKEW_UNTOLD 0.1
#define WRITE_SIZE 65536

static const struct perfrig_option options[] = {
    {.name = "addresses",
     .help = "show code that has no name as LIBRARY+0xADDRESS, rather than as [LIBRARY]",
     .fallback = "yes",
     .type = PERFRIG_OPTION_BOOL},
    {.name = "by",
     .help = "what a frame stands for",
     .fallback = "symbol",
     .choices = "symbol|line",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "weight",
     .help = "what a stack's number adds up",
     .fallback = "samples",
     .choices = PROFILE_WEIGHT_CHOICES,
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "diff",
     .help = "two numbers a stack, the baseline's first; auto gives them in `perfrig compare`",
     .fallback = "auto",
     .choices = "auto|yes|no",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "baseline", .help = "with two numbers, the first one's workload"},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

enum two_columns {
    TWO_IN_COMPARE,
    TWO_ALWAYS,
    TWO_NEVER,
};

struct folded {
    struct profile profile;
    /* With two columns, the labels of their workloads; else NULL. */
    const char *old;
    const char *new;
    size_t old_runs;
    size_t new_runs;
};

static struct perfrig_error *folded_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {
        .parts = PROFILE_TREE,
        .weight = host->option_number(host, "weight"),
        .unnamed = host->option_number(host, "addresses") ? UNNAMED_BY_ADDRESS : UNNAMED_BY_LIBRARY,
        .by = host->option_number(host, "by") ? PROFILE_BY_LINE : PROFILE_BY_SYMBOL,
    };

    return profile_sink_open(host, settings, sizeof(struct folded), self);
}

static struct perfrig_error *choose_sides(struct folded *folded,
                                          const struct perfrig_results *results)
{
    struct profile *profile = &folded->profile;
    const struct perfrig_host *host = profile->host;
    size_t pairs = 0;

    for (size_t i = 0; i < results->workload_count && !results->baseline; i++) {
        const struct perfrig_workload *new = results->workloads[i];
        const struct perfrig_workload *old =
            baseline_of(results, new, host->option(host, "baseline"));

        if (old && profile_filter_takes_workload(&profile->filter, new->label) && !pairs++)
            TRY_ALLOC(host, (folded->old = arena_strdup(&profile->arena, old->label)) &&
                                (folded->new = arena_strdup(&profile->arena, new->label)));
    }
    if (pairs != 1)
        return host->error(host, PERFRIG_BAD_INPUT,
                           pairs ? "choose one with the options `workload` and `baseline`"
                                 : "sample two workloads, or compare two recordings",
                           "two columns need one pair of sampled workloads, and there are %zu",
                           pairs);
    profile->filter.workload = NULL;
    return NULL;
}

static struct perfrig_error *folded_begin(void *self, const struct perfrig_results *results)
{
    const struct perfrig_host *host = ((struct profile *)self)->host;
    enum two_columns when = host->option_number(host, "diff");

    TRY(profile_begin(self, results));
    if (when == TWO_ALWAYS || (when == TWO_IN_COMPARE &&
                               (results->compares_recordings || host->option(host, "baseline"))))
        return choose_sides(self, results);
    return NULL;
}

static uint32_t folded_needs(void *self)
{
    const struct perfrig_host *host = ((struct profile *)self)->host;
    bool compares =
        host->option_number(host, "diff") == TWO_ALWAYS || host->option(host, "baseline");

    return profile_sink_needs(self) | (compares ? PERFRIG_NEED_RUNS : 0);
}

static struct perfrig_error *folded_end_run(void *self, const struct perfrig_run *run)
{
    struct folded *folded = self;

    folded->old_runs += folded->old && !strcmp(run->workload, folded->old);
    folded->new_runs += folded->new && !strcmp(run->workload, folded->new);
    return profile_end_run(self, run);
}

/* The tree again, by text: functions that share a name, as static ones may, share a line too. */
struct stack {
    struct pair_key key; /* its parent's index plus 1, or 0; and its label's index */
    uint64_t weight;
    uint64_t old_weight;
    size_t depth;
};

struct place {
    struct pair_key key;
    size_t label;
    const struct nameless_library *nameless; /* that it stands for; or NULL */
};

struct folding {
    struct pair_map stacks;
    struct pair_map places;
    struct names labels;
    struct sides *sides; /* NULL with one column */
    double old_scale;    /* to as many runs as the new side has */
};

static void folding_free(struct folding *folding)
{
    pair_map_free(&folding->stacks);
    pair_map_free(&folding->places);
    names_free(&folding->labels);
}

/* Without what differs between builds: addresses, suffixes, inlining and the program's name. */
static void add_lasting_name(struct buffer *name, const struct profile_node *node)
{
    if (!node->symbol) {
        buffer_puts(name, "all");
        return;
    }
    identity_add_function(name, node->symbol->name);
    if (node->file)
        buffer_printf(name, " %s:%u", basename(node->file), node->line);
}

/* NULL without memory. */
static const struct place *place_of(struct folding *folding, const struct profile_node *node)
{
    uint64_t owner = node->symbol ? (uintptr_t)node->symbol : (uintptr_t)node->comm;
    struct place *place = pair_map_find(&folding->places, owner, node->key.b);

    if (place || !(place = pair_map_add(&folding->places, owner, node->key.b)))
        return place;

    LOCAL_BUFFER(name);
    LOCAL_BUFFER(label);
    if (folding->sides && (place->nameless = sides_find_nameless(folding->sides, node)))
        buffer_printf(&name, "[%s]", place->nameless->library);
    else if (folding->sides)
        add_lasting_name(&name, node);
    else
        profile_add_node_name(&name, node, "_[i]");
    escape_terminal(&label, buffer_text(&name));
    /* The format has no escape for its separator, which Java's and Rust's names hold. */
    for (size_t i = 0; i < label.length; i++)
        if (label.data[i] == ';')
            label.data[i] = ':';
    place->label = names_add(&folding->labels, buffer_text(&label));
    return name.failed || label.failed || folding->labels.failed ? NULL : place;
}

static const char *label_of(const struct folding *folding, const struct stack *stack)
{
    return names_at(&folding->labels, stack->key.b);
}

static const struct stack *parent_of(const struct folding *folding, const struct stack *stack)
{
    return stack->key.a ? pair_map_at(&folding->stacks, stack->key.a - 1) : NULL;
}

/* A workload's label is a frame above its threads, like a thread's name above its functions. */
static bool add_root(struct folding *folding, const char *workload, uint64_t *root)
{
    const struct place *place = place_of(folding, &(struct profile_node){.comm = workload});
    const struct stack *stack = place ? pair_map_get(&folding->stacks, 0, place->label) : NULL;

    *root = stack ? pair_map_index(&folding->stacks, stack) + 1 : 0;
    return stack;
}

/* Where one side's stacks end in a library, so must the other's. False without memory. */
static bool cut_callers(struct folding *folding, uint64_t *parent)
{
    static const char *const labels[] = {"all", "[truncated]"};

    *parent = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(labels); i++) {
        size_t label = names_add(&folding->labels, labels[i]);
        struct stack *stack = pair_map_get(&folding->stacks, *parent, label);

        if (!stack || label == NO_NAME)
            return false;
        stack->depth = i;
        *parent = pair_map_index(&folding->stacks, stack) + 1;
    }
    return true;
}

/* Calls within a library that is one frame make no new one. NULL without memory. */
static struct stack *stack_under(struct folding *folding, uint64_t parent,
                                 const struct place *place)
{
    struct stack *above = parent ? pair_map_at(&folding->stacks, parent - 1) : NULL;

    if (place->nameless && above && above->key.b == place->label)
        return above;
    if (place->nameless && sides_are_cut_at(folding->sides, place->nameless) &&
        !cut_callers(folding, &parent))
        return NULL;

    struct stack *stack = pair_map_get(&folding->stacks, parent, place->label);
    if (stack)
        stack->depth = parent ? parent_of(folding, stack)->depth + 1 : 0;
    return stack;
}

static bool fold(struct folding *folding, const struct pair_map *nodes, uint64_t root, bool is_old)
{
    uint32_t *stack_of = calloc(nodes->count + 1, sizeof(*stack_of));
    size_t done = 0;

    for (; stack_of && done < nodes->count; done++) {
        const struct profile_node *node = pair_map_at(nodes, done);
        const struct place *place = place_of(folding, node);
        uint64_t parent = node->parent == PROFILE_NO_NODE ? root : stack_of[node->parent] + 1;
        struct stack *stack = place ? stack_under(folding, parent, place) : NULL;

        if (!stack)
            break;
        *(is_old ? &stack->old_weight : &stack->weight) += node->weight;
        stack_of[done] = (uint32_t)pair_map_index(&folding->stacks, stack);
    }
    free(stack_of);
    return done == nodes->count;
}

/* Filled in from its end, since a stack knows only its parent. */
static void add_line(struct buffer *text, const struct folding *folding, const struct stack *leaf)
{
    uint64_t weight = leaf->weight;
    size_t length = 0;

    for (const struct stack *stack = leaf; stack; stack = parent_of(folding, stack))
        length += strlen(label_of(folding, stack)) + 1;

    char *end = buffer_room(text, length);
    if (!end)
        return;
    end += length;
    for (const struct stack *stack = leaf; stack; stack = parent_of(folding, stack)) {
        size_t size = strlen(label_of(folding, stack));

        *--end = stack == leaf ? ' ' : ';';
        end = memcpy(end - size, label_of(folding, stack), size);
    }
    buffer_set_length(text, text->length + length);
    if (folding->sides) {
        buffer_u64(text, (uint64_t)round((double)leaf->old_weight * folding->old_scale));
        buffer_putc(text, ' ');
    }
    buffer_u64(text, weight);
    buffer_putc(text, '\n');
}

/* Name by name from the root, so that the same samples always give the same file. */
static int by_names(const void *left, const void *right, void *context)
{
    const struct folding *folding = context;
    const struct stack *a = *(void *const *)left, *b = *(void *const *)right;
    int by_depth = compare_numbers(a->depth, b->depth);

    while (a->depth > b->depth)
        a = parent_of(folding, a);
    while (b->depth > a->depth)
        b = parent_of(folding, b);
    if (a == b)
        return by_depth;
    for (; a->key.a != b->key.a; b = parent_of(folding, b))
        a = parent_of(folding, a);
    return strcmp(label_of(folding, a), label_of(folding, b));
}

static bool is_same_event(const struct profile_series *a, const struct profile_series *b)
{
    return !strcmp(a->name, b->name) && a->ordinal == b->ordinal;
}

static bool fold_series(struct folding *folding, const struct folded *folded,
                        const struct profile_series *series)
{
    uint64_t root = 0;

    if (folded->old) {
        bool is_old = !strcmp(series->workload, folded->old);

        return (!is_old && strcmp(series->workload, folded->new) != 0) ||
               fold(folding, &series->nodes, root, is_old);
    }
    return (!folded->profile.has_several_workloads || add_root(folding, series->workload, &root)) &&
           fold(folding, &series->nodes, root, false);
}

static const struct profile_series *series_of(const struct profile *profile, const char *workload,
                                              const struct profile_series *like)
{
    for (const struct profile_series *series = profile->series; series; series = series->next)
        if (is_same_event(series, like) && !strcmp(series->workload, workload))
            return series;
    return NULL;
}

static struct perfrig_error *match_sides(const struct folded *folded,
                                         const struct profile_series *like, struct sides *sides)
{
    const struct perfrig_host *host = folded->profile.host;
    const struct profile_series *old = series_of(&folded->profile, folded->old, like);
    const struct profile_series *new = series_of(&folded->profile, folded->new, like);
    LOCAL_BUFFER(text);

    if (!old || !new)
        return host->error(host, PERFRIG_UNAVAILABLE, "the option `event` chooses another",
                           "%s was not sampled on both sides", like->name);
    TRY_ALLOC(host, sides_add(sides, SIDE_OLD, old, folded->old_runs) &&
                        sides_add(sides, SIDE_NEW, new, folded->new_runs) && sides_match(sides));
    VEC_FOREACH (nameless, &sides->matching.nameless) {
        buffer_clear(&text);
        nameless_describe(*nameless, &text);
        TRY_ALLOC(host, !text.failed);
        if ((*nameless)->is_large)
            host->warn(host, "%s", buffer_text(&text));
    }
    return NULL;
}

static struct perfrig_error *write_stacks(const struct folded *folded,
                                          const struct profile_series *first)
{
    const struct profile *profile = &folded->profile;
    const struct perfrig_host *host = profile->host;
    CLEANUP(sides_free) struct sides sides = {0};
    CLEANUP(folding_free)
    struct folding folding = {
        .stacks = PAIR_MAP_OF(struct stack),
        .places = PAIR_MAP_OF(struct place),
        .sides = folded->old ? &sides : NULL,
        .old_scale = (double)folded->new_runs / (double)MAX(folded->old_runs, 1),
    };
    LOCAL_BUFFER(text);

    if (folded->old)
        TRY(match_sides(folded, first, &sides));
    for (const struct profile_series *series = first; series; series = series->next)
        if (is_same_event(series, first))
            TRY_ALLOC(host, fold_series(&folding, folded, series) && !sides.matching.failed);

    const struct stack **leaves = calloc(folding.stacks.count + 1, sizeof(*leaves));
    struct perfrig_error *error = NULL;
    size_t count = 0;

    TRY_ALLOC(host, leaves);
    for (size_t i = 0; i < folding.stacks.count; i++) {
        leaves[count] = pair_map_at(&folding.stacks, i);
        count += leaves[count]->weight || leaves[count]->old_weight;
    }
    qsort_r(leaves, count, sizeof(*leaves), by_names, &folding);
    for (size_t i = 0; !error && i < count; i++) {
        add_line(&text, &folding, leaves[i]);
        if (text.length >= WRITE_SIZE || i == count - 1)
            error = buffer_write(&text, host);
    }
    free(leaves);
    return error;
}

/* The share of the event that a count of samples puts on other stacks than their periods do. */
static double skew_of(const struct profile_series *series)
{
    double skew = 0;

    for (size_t i = 0; series->period && i < series->nodes.count; i++) {
        const struct profile_node *node = pair_map_at(&series->nodes, i);

        skew += fabs((double)node->weight / (double)series->weight -
                     (double)node->period / (double)series->period);
    }
    return skew / 2;
}

/* The format has no room for any of this. */
static struct perfrig_error *warn(const struct profile *profile, const struct profile_series *shown)
{
    LOCAL_BUFFER(lines);

    for (const struct profile_series *other = shown; other && (other = other->next);)
        if (other->samples && !is_same_event(other, shown) &&
            !strcmp(other->workload, shown->workload)) {
            buffer_puts(&lines, "the stacks are those of ");
            profile_add_event(&lines, shown);
            buffer_puts(&lines, " alone, not of ");
            profile_add_event(&lines, other);
            buffer_printf(&lines, "; the option `event` chooses%c", '\0');
        }
    if (shown && skew_of(shown) > MOST_SKEW_UNTOLD)
        buffer_printf(
            &lines,
            "the periods differ, so counting samples puts %.0f%% of %s on the wrong stacks; "
            "the option `weight = period` does not%c",
            100 * skew_of(shown), shown->name, '\0');
    if (!shown)
        buffer_printf(&lines, "there are no samples to fold%c", '\0');
    return profile_sink_warn(profile, &lines);
}

static struct perfrig_error *folded_end(void *self, const struct perfrig_results *results)
{
    const struct profile *profile = self;
    const struct profile_series *series = profile->series;

    (void)results;
    while (series && !series->samples)
        series = series->next;
    if (series)
        TRY(write_stacks(self, series));
    return warn(profile, series);
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_APPENDABLE,
    .needs = folded_needs,
    .begin = folded_begin,
    .begin_run = profile_sink_begin_run,
    .samples = profile_sink_samples,
    .end_run = folded_end_run,
    .end = folded_end,
};

PLUGIN_ENTRY(SINK, .name = "folded", .description = "stacks for flame graph tools",
             .options = options, .open = folded_open, .close = profile_sink_close, .sink = &sink)
