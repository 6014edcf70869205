#include "lib/profile/tally.h"

#include <linux/perf_event.h>

#include "lib/clock.h"
#include "lib/perf_format.h"
#include "lib/profile/identity.h"

#define MOST_SAMPLED_FUNCTIONS 500
#define MOST_EXACT_FUNCTIONS 2000
#define MOST_PARTS 32
#define MOST_INLINED 16
#define NONE UINT32_MAX

/* It has no padding, being a key. */
struct place {
    uint32_t leaf; /* these are functions' indices */
    uint32_t charged;
    uint32_t callee;
    uint32_t inlined_count;
    uint32_t inlined[MOST_INLINED];
};

struct part {
    struct place place;
    uint64_t period;
};

struct function {
    struct pair_key key; /* its name's and its library's index */
    uint64_t samples;
    uint64_t period;
    uint64_t total;
    uint64_t last_sample; /* so that recursion counts once */
    bool has_own_code;
    uint32_t flags; /* enum perfrig_function_flag, of waits */
    VEC(struct part *) parts;
};

struct known_symbol {
    struct pair_key key;
    uint32_t function;
    bool is_system;
};

void tally_init(struct tally *tally, const char *event, const char *unit, double scale)
{
    *tally = (struct tally){.profile = {.event = event, .unit = unit, .scale = scale},
                            .functions = PAIR_MAP_OF(struct function),
                            .symbols = PAIR_MAP_OF(struct known_symbol)};
}

void tally_free(struct tally *tally)
{
    names_free(&tally->names);
    pair_map_free(&tally->functions);
    pair_map_free(&tally->symbols);
    map_free(&tally->parts);
    arena_free(&tally->arena);
    buffer_free(&tally->scratch);
}

static struct function *function_named(struct tally *tally, const char *name, const char *library)
{
    buffer_clear(&tally->scratch);
    identity_add_function(&tally->scratch, name);

    size_t symbol = names_add(&tally->names, buffer_text(&tally->scratch));
    struct function *function =
        pair_map_get(&tally->functions, symbol, names_add(&tally->names, library));

    tally->failed |= !function || tally->scratch.failed || tally->names.failed;
    return tally->failed ? NULL : function;
}

void tally_add_count(struct tally *tally, const char *symbol, const char *library, uint64_t count)
{
    struct function *function = function_named(tally, symbol, library);

    if (!function)
        return;
    function->has_own_code = true;
    function->total = function->period += count;
    tally->profile.period += count;
}

/* Counts the sample in the symbol's total. What it gives lasts until the next call. */
static const struct known_symbol *meet(struct tally *tally, const struct perfrig_symbol *symbol,
                                       uint64_t period)
{
    struct known_symbol *known = pair_map_find(&tally->symbols, (uintptr_t)symbol, 0);

    if (!known) {
        const char *library = symbol->dso ? basename(symbol->dso) : "";
        struct function *added = function_named(tally, symbol->name, library);

        if (!added || !(known = pair_map_add(&tally->symbols, (uintptr_t)symbol, 0))) {
            tally->failed = true;
            return NULL;
        }
        added->has_own_code |= !(symbol->flags & PERFRIG_SYMBOL_INLINED);
        known->function = (uint32_t)pair_map_index(&tally->functions, added);
        known->is_system = symbol->is_kernel || identity_is_runtime(library);
    }

    struct function *function = pair_map_at(&tally->functions, known->function);
    if (function->last_sample != tally->profile.samples)
        function->total += period;
    function->last_sample = tally->profile.samples;
    return known;
}

static void add_to_leaf(struct tally *tally, const struct place *place, uint64_t period)
{
    struct function *leaf = pair_map_at(&tally->functions, place->leaf);

    leaf->samples++;
    leaf->period += period;
    if (place->charged == NONE || (place->callee == NONE && !place->inlined_count))
        return;

    struct part **slot =
        (void *)map_slot(&tally->parts, place,
                         offsetof(struct place, inlined) + place->inlined_count * sizeof(uint32_t));
    if (slot && !*slot) {
        *slot = arena_copy(&tally->arena, &(struct part){.place = *place}, sizeof(**slot));
        tally->failed |= !VEC_PUSH(&tally->arena, &leaf->parts, *slot);
    }
    if (slot && *slot)
        (*slot)->period += period;
    else
        tally->failed = true;
}

/* A long wait is one sample, but it was timed, and is no less certain than many short ones. */
static double variance_of(const struct tally *tally, const struct perfrig_sample *sample)
{
    const struct perfrig_attr *attr = sample->event->attr;
    uint64_t step = sample->period;

    if (!strcmp(tally->profile.unit, "ns")) {
        uint64_t nominal = (attr->flags & PERFRIG_ATTR_FREQ) && attr->sample_period
                               ? NS_PER_S / attr->sample_period
                               : attr->sample_period;

        step = MIN(step, MAX(nominal, NS_PER_MS));
    }
    return (double)sample->period * (double)step;
}

static struct perfrig_error *add_inlined(const struct tallies *tallies, struct tally *tally,
                                         const struct perfrig_frame *frame, uint64_t period,
                                         struct place *place)
{
    const struct perfrig_location *locations;
    size_t count = 0;

    if (tallies->locate && (frame->symbol->flags & PERFRIG_SYMBOL_HAS_LINES))
        TRY(tallies->locate(tallies->context, frame, &locations, &count));
    for (size_t i = 0; i + 1 < count; i++) {
        const struct known_symbol *known = meet(tally, locations[i].symbol, period);

        if (known && place && count - 1 - i <= MOST_INLINED)
            place->inlined[place->inlined_count++] = known->function;
    }
    return NULL;
}

/* True if it was imposed: the machine's load causes one kind, and a child's own time the other. */
static bool mark_wait(struct tally *tally, uint32_t leaf, const struct perfrig_wait *wait,
                      const struct perfrig_symbol *reason)
{
    struct function *function = pair_map_at(&tally->functions, leaf);
    bool is_imposed = !wait->is_blocked || !strcmp(reason->name ?: "", "[blocked: child]");

    function->flags = PERFRIG_FUNCTION_WAIT | (is_imposed ? PERFRIG_FUNCTION_IMPOSED : 0);
    return is_imposed;
}

struct perfrig_error *tallies_add(struct tallies *tallies, const struct perfrig_sample *sample,
                                  const struct perfrig_frame *frames, size_t count)
{
    size_t index = sample->event->index;
    struct place place = {.leaf = NONE, .charged = NONE, .callee = NONE};
    bool seeks_caller = true;

    if (index >= tallies->of_event.count || tallies->of_event.items[index] == SIZE_MAX)
        return NULL;

    struct tally *tally = &tallies->all.items[tallies->of_event.items[index]];
    tally->profile.samples++;
    tally->profile.period += sample->period;
    tally->profile.flags |= count > 1 ? PERFRIG_PROFILE_STACKS : 0;
    tally->variance += variance_of(tally, sample);
    for (size_t i = 0; i < count && !(frames[i].symbol->flags & PERFRIG_SYMBOL_TRUNCATED); i++) {
        const struct known_symbol *known = meet(tally, frames[i].symbol, sample->period);

        if (!known)
            return NULL;
        if (!i)
            place.leaf = known->function;
        if (!i && sample->wait) {
            if (mark_wait(tally, place.leaf, sample->wait, frames->symbol))
                break;
            place.callee = place.leaf;
            continue;
        }
        if (known->is_system) {
            place.callee = seeks_caller ? known->function : place.callee;
            continue;
        }
        /* An address where nothing is mapped is a broken stack, and no caller. */
        if (seeks_caller && frames[i].symbol->dso)
            place.charged = known->function;
        TRY(add_inlined(tallies, tally, &frames[i], sample->period, seeks_caller ? &place : NULL));
        seeks_caller = false;
    }
    if (place.leaf != NONE && !tally->failed)
        add_to_leaf(tally, &place, sample->period);
    return NULL;
}

static int by_period(const void *left, const void *right)
{
    const struct part *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->period, a->period) ?: memcmp(&a->place, &b->place, sizeof(a->place));
}

static int by_total(const void *left, const void *right)
{
    const struct function *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->total, a->total) ?: (a > b) - (a < b);
}

static const char *keep_name(struct tally *tally, struct arena *arena, size_t index)
{
    const char *copy = arena_strdup(arena, names_at(&tally->names, index));

    tally->failed |= !copy;
    return copy;
}

static const struct pair_key *key_of(const struct tally *tally, uint32_t function)
{
    return pair_map_at(&tally->functions, function);
}

static const struct perfrig_function_part *keep_part(struct tally *tally, struct arena *arena,
                                                     const struct part *part)
{
    const struct place *place = &part->place;
    struct perfrig_function_part *kept = ARENA_NEW(arena, struct perfrig_function_part);
    const char **inlined = ARENA_ARRAY(arena, const char *, place->inlined_count + 1);

    if (!kept || !inlined)
        return NULL;
    for (size_t i = 0; i < place->inlined_count; i++)
        inlined[i] = keep_name(tally, arena, key_of(tally, place->inlined[i])->a);
    *kept = (struct perfrig_function_part){
        .symbol = keep_name(tally, arena, key_of(tally, place->charged)->a),
        .library = keep_name(tally, arena, key_of(tally, place->charged)->b),
        .inlined = inlined,
        .inlined_count = place->inlined_count,
        .period = part->period,
    };
    if (place->callee != NONE) {
        const struct pair_key *callee = key_of(tally, place->callee);
        bool is_nameless = !strcmp(names_at(&tally->names, callee->a), NAMELESS_CODE);

        kept->callee = keep_name(tally, arena, is_nameless ? callee->b : callee->a);
    }
    return kept;
}

static const struct perfrig_function *keep_function(struct tally *tally, struct arena *arena,
                                                    struct function *function)
{
    size_t count = MIN(function->parts.count, MOST_PARTS);
    struct perfrig_function *kept = ARENA_NEW(arena, struct perfrig_function);
    const struct perfrig_function_part **parts = arena_alloc(arena, count + 1, sizeof(void *));

    if (!kept || !parts)
        return NULL;
    if (count)
        qsort(function->parts.items, function->parts.count, sizeof(void *), by_period);
    for (size_t i = 0; i < count; i++)
        if (!(parts[i] = keep_part(tally, arena, function->parts.items[i])))
            return NULL;
    *kept = (struct perfrig_function){
        .symbol = keep_name(tally, arena, function->key.a),
        .library = keep_name(tally, arena, function->key.b),
        .samples = function->samples,
        .period = function->period,
        .total_period = function->total,
        .parts = parts,
        .part_count = count,
        .flags = function->flags | (function->has_own_code ? 0 : PERFRIG_FUNCTION_INLINED),
    };
    return kept;
}

const struct perfrig_profile *tally_finish(struct tally *tally, struct arena *arena)
{
    size_t most = tally->profile.flags & PERFRIG_PROFILE_EXACT ? MOST_EXACT_FUNCTIONS
                                                               : MOST_SAMPLED_FUNCTIONS;
    size_t count = MIN(tally->functions.count, most);
    AUTO_FREE struct function **sorted = pair_map_sorted(&tally->functions, by_total);
    struct perfrig_profile *profile = arena_copy(arena, &tally->profile, sizeof(*profile));
    const struct perfrig_function **functions = arena_alloc(arena, count + 1, sizeof(void *));

    if (tally->failed || !sorted || !profile || !functions)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!(functions[i] = keep_function(tally, arena, sorted[i])))
            return NULL;
    profile->event = arena_strdup(arena, profile->event);
    profile->unit = arena_strdup(arena, profile->unit);
    profile->resolution = profile->period ? tally->variance / (double)profile->period : 0;
    profile->cutoff = count < tally->functions.count ? sorted[count]->total : 0;
    profile->functions = functions;
    profile->function_count = count;
    return tally->failed || !profile->event || !profile->unit ? NULL : profile;
}

static bool has_periods(const struct perfrig_sampled_event *event)
{
    const struct perfrig_attr *attr = event->attr;

    if (attr_has_mark(attr, MARK_TAKES_WAITS) || attr_has_mark(attr, MARK_SERVES_WAITS))
        return attr_has_mark(attr, MARK_TAKES_WAITS);
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY)
        return false;
    return attr->sample_period &&
           (!(attr->flags & PERFRIG_ATTR_FREQ) || (attr->sample_type & PERFRIG_FIELD_PERIOD));
}

/* An event on several kinds of core is one event. One that is sampled twice must count once. */
static size_t choose_tally(struct tallies *tallies, const struct perfrig_recording *recording,
                           size_t index)
{
    const struct perfrig_sampled_event *event = recording->events[index];
    const struct perfrig_attr *attr = event->attr;
    /* perf.data files do not give the clocks' unit. */
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    size_t found = SIZE_MAX;

    for (size_t i = 0; i < index; i++) {
        const struct perfrig_sampled_event *other = recording->events[i];

        if (tallies->of_event.items[i] == SIZE_MAX || strcmp(other->name, event->name) != 0)
            continue;
        if (other->attr->type == attr->type && other->attr->config == attr->config)
            return SIZE_MAX;
        found = tallies->of_event.items[i];
    }
    if (found != SIZE_MAX)
        return found;
    if (!VEC_PUSH(NULL, &tallies->all, (struct tally){0})) {
        tallies->failed = true;
        return SIZE_MAX;
    }
    tally_init(&tallies->all.items[tallies->all.count - 1], event->name,
               is_clock && !*event->unit ? "ns" : event->unit, event->scale ?: 1);
    return tallies->all.count - 1;
}

void tallies_begin(struct tallies *tallies, const struct perfrig_recording *recording)
{
    tallies_free(tallies);
    for (size_t i = 0; recording && i < recording->event_count && !tallies->failed; i++) {
        size_t chosen =
            has_periods(recording->events[i]) ? choose_tally(tallies, recording, i) : SIZE_MAX;

        tallies->failed |= !VEC_PUSH(NULL, &tallies->of_event, chosen);
    }
}

bool tallies_finish(struct tallies *tallies, struct arena *arena, profile_list *profiles)
{
    VEC_FOREACH (tally, &tallies->all) {
        const struct perfrig_profile *profile = tally_finish(tally, arena);

        tallies->failed |= !profile || !VEC_PUSH(arena, profiles, profile);
    }
    tallies_free(tallies);
    return !tallies->failed;
}

void tallies_free(struct tallies *tallies)
{
    VEC_FOREACH (tally, &tallies->all)
        tally_free(tally);
    VEC_FREE(&tallies->all);
    VEC_FREE(&tallies->of_event);
}
