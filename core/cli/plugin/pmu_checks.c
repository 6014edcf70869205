/* A backend's listing, its answers and its counters. */
#include <inttypes.h>
#include <string.h>

#include "cli/plugin/harness.h"
#include "lib/clock.h"
#include "lib/map.h"

#define READS 4
#define NS_BETWEEN_READS (20 * NS_PER_MS)
#define MOST_COUNTERS 256
#define LONG_SPEC 5000
#define UNSET_VALUE UINT64_C(0x5e7b1a9c3d2f6e81)

struct listed {
    const char *text;
    const char *unavailable;
    struct perfrig_spec spec;
};

struct listing {
    struct harness *harness;
    const struct backend *backend;
    VEC(struct listed) events;
};

static struct perfrig_error *collect(void *context, const struct perfrig_listing *theirs)
{
    struct listing *listing = context;
    struct arena *arena = &listing->harness->arena;
    struct perfrig_listing entry;
    struct spec spec;

    plugin_copy_sized(&entry, sizeof(entry), theirs, theirs->size);
    if (!entry.spec)
        return FAULT("a listing has no size or no spec");
    TRY(error_context(spec_parse(arena, entry.spec, &spec), "it lists '%s'", entry.spec));

    struct listed event = {arena_strdup(arena, entry.spec), NULL, {spec.pmu, spec.body}};
    if (entry.unavailable)
        TRY_ALLOC(event.unavailable = arena_strdup(arena, entry.unavailable));
    TRY_ALLOC(event.text && VEC_PUSH(arena, &listing->events, event));
    return NULL;
}

static struct perfrig_error *list_events(struct harness *harness, struct listing *listing)
{
    *listing = (struct listing){.harness = harness};
    TRY(registry_backend(harness->registry, harness->section.name, &listing->backend));
    harness_step(harness, "listing its events");
    return listing->backend->calls.list(listing->backend->self, collect, listing);
}

static struct perfrig_error *refuse_visit(void *context, const struct perfrig_listing *listing)
{
    (void)listing;
    ++*(size_t *)context;
    return error_no_memory();
}

/* The planner offers these two backends what no other is named for. */
static bool is_offered_to(const char *backend, const struct perfrig_spec *spec)
{
    return !strcmp(backend, "kernel") || !strcmp(backend, "core") ||
           (spec->pmu && !strcmp(spec->pmu, backend));
}

static struct perfrig_error *check_listing(struct harness *harness)
{
    CLEANUP(map_free) struct map seen = {0};
    struct listing listing;
    size_t visits = 0;

    TRY(list_events(harness, &listing));
    VEC_FOREACH (event, &listing.events) {
        void **slot = map_slot(&seen, event->text, strlen(event->text));

        TRY_ALLOC(slot);
        if (*slot)
            return FAULT("it lists %s twice", event->text);
        *slot = event;
        if (!is_offered_to(listing.backend->name, &event->spec))
            return FAULT("it lists %s, but is only asked about %s/.../", event->text,
                         listing.backend->name);
    }

    harness_step(harness, "listing its events to a visitor that fails");
    struct perfrig_error *error =
        listing.backend->calls.list(listing.backend->self, refuse_visit, &visits);
    bool passed_on = error == error_no_memory() && visits == 1;
    error_free(error);
    return !visits || passed_on ? NULL
                                : FAULT("list must stop at the visitor's error, and return it");
}

static struct perfrig_error *resolve(struct listing *listing, const struct listed *event,
                                     struct perfrig_resolution *resolution)
{
    harness_step(listing->harness, "resolving %s", event->text);
    return backend_resolve(listing->backend, &event->spec, &listing->harness->arena, resolution);
}

static struct perfrig_error *check_as_leader(struct listing *listing, const struct listed *event,
                                             const struct perfrig_source *source)
{
    const struct backend *backend = listing->backend;
    const struct perfrig_attr *attr = &source->attr;
    const char *leader = NULL;
    struct spec spec;

    harness_step(listing->harness, "asking what must lead a group of %s", event->text);
    TRY(backend->calls.group_leader(
        backend->self,
        &(struct perfrig_group){.instance = source->instance, .attrs = &attr, .attr_count = 1},
        &leader));
    return leader ? spec_parse(&listing->harness->arena, leader, &spec) : NULL;
}

static struct perfrig_error *check_answer(struct listing *listing, const struct listed *event)
{
    struct perfrig_resolution resolution;
    struct perfrig_error *error = resolve(listing, event, &resolution);

    if (event->unavailable) {
        if (error && error->status != PERFRIG_UNAVAILABLE)
            return error_context(error, "listed as unavailable, but refused with another status");
        error_free(error);
        return NULL;
    }
    TRY(error_context(harness_blame(error), "listed, but does not resolve"));
    if (!resolution.event.kind)
        return FAULT("listed, but resolve answers \"not mine\"");
    if (resolution.event.kind == PERFRIG_EVENT_PERF && listing->backend->calls.group_leader)
        return harness_blame(check_as_leader(listing, event, resolution.sources.items));
    return NULL;
}

static struct perfrig_error *check_resolving(struct harness *harness)
{
    struct listing listing;

    TRY(list_events(harness, &listing));
    VEC_FOREACH (event, &listing.events)
        TRY(error_context(check_answer(&listing, event), "%s", event->text));
    return listing.events.count ? NULL : error_new(PERFRIG_UNAVAILABLE, "it lists no event here");
}

static struct perfrig_error *check_wrong_specs(struct harness *harness)
{
    static char long_body[LONG_SPEC];
    const char *const bodies[] = {"no-such-event", "%s%n%s", "=,=", "\xff\xfe", long_body};
    struct listing listing = {.harness = harness};

    memset(long_body, 'z', sizeof(long_body) - 1);
    TRY(registry_backend(harness->registry, harness->section.name, &listing.backend));
    for (size_t i = 0; i < ARRAY_LENGTH(bodies); i++) {
        struct listed event = {.spec = {listing.backend->name, bodies[i]}};
        struct perfrig_resolution resolution;

        TRY_ALLOC(event.text =
                      arena_printf(&harness->arena, "%s/%.40s/", event.spec.pmu, bodies[i]));
        struct perfrig_error *error = resolve(&listing, &event, &resolution);
        if (!error && resolution.event.kind)
            return FAULT("it accepts %s, so a mistyped event would get a number", event.text);
        if (error && error->status != PERFRIG_BAD_INPUT && error->status != PERFRIG_UNAVAILABLE)
            return error_context(error, "%s must be refused as bad input", event.text);
        error_free(error);
    }
    return NULL;
}

struct watched {
    const char *name;
    struct perfrig_event event;
    void *counter;
    uint64_t value;
    uint64_t read_ns; /* just before the value was read; 0 at first */
};
typedef VEC(struct watched) watched_list;

static struct perfrig_error *open_counters(struct listing *listing, const struct listed *event,
                                           watched_list *counters)
{
    const struct backend *backend = listing->backend;
    struct perfrig_resolution resolution;

    TRY(resolve(listing, event, &resolution));
    if (resolution.event.kind != PERFRIG_EVENT_POLLED)
        return NULL;
    VEC_FOREACH (source, &resolution.sources) {
        struct watched watched = {.name = event->text, .event = resolution.event};
        struct perfrig_place place;

        if (counters->count == MOST_COUNTERS)
            break;
        TRY(backend_trial_place(listing->harness->machine, resolution.event.domain, source,
                                &place));
        harness_step(listing->harness, "opening a counter of %s", event->text);
        TRY(backend->calls.open_counter(backend->self, &place, &watched.counter));
        TRY_ALLOC(VEC_PUSH(&listing->harness->arena, counters, watched));
    }
    return NULL;
}

static struct perfrig_error *judge_reading(const struct watched *before, uint64_t value)
{
    const struct perfrig_event *event = &before->event;
    bool is_gauge = event->flags & PERFRIG_EVENT_GAUGE;
    uint64_t mask = UINT64_MAX >> (64 - event->width);
    uint64_t delta = (value - before->value) & mask;

    if ((is_gauge && (int64_t)value < 0 ? ~value : value) > mask)
        return FAULT("it read %#" PRIx64 ", which is wider than the %u bits that it declares",
                     value, event->width);
    if (is_gauge || !before->read_ns)
        return NULL;
    if (event->width == 64 && delta > INT64_MAX)
        return FAULT("it went back from %" PRIu64 " to %" PRIu64
                     "; declare its width, or PERFRIG_EVENT_GAUGE for a level",
                     before->value, value);

    /* Some counters advance in steps, so they are allowed the time of one more read. */
    double seconds = (double)(clock_now_ns() - before->read_ns + NS_BETWEEN_READS) / NS_PER_S;
    if (event->max_rate > 0 && (double)delta > event->max_rate * seconds + 1)
        return FAULT("it advanced by %" PRIu64
                     " in under %.3f s, above its max_rate of %g a second",
                     delta, seconds, event->max_rate);
    return NULL;
}

static struct perfrig_error *read_counter(struct listing *listing, struct watched *watched)
{
    const struct backend *backend = listing->backend;
    uint64_t start_ns = clock_now_ns();
    uint64_t value = UNSET_VALUE;

    harness_step(listing->harness, "reading a counter of %s", watched->name);
    TRY(backend->calls.read_counter(backend->self, watched->counter, &value));
    if (value == UNSET_VALUE)
        return FAULT("read_counter succeeded without setting the value");
    TRY(judge_reading(watched, value));
    watched->value = value;
    watched->read_ns = start_ns;
    return NULL;
}

static struct perfrig_error *watch_counters(struct listing *listing, watched_list *counters)
{
    struct perfrig_error *absent = NULL;

    VEC_FOREACH (event, &listing->events) {
        struct perfrig_error *error =
            event->unavailable ? NULL : open_counters(listing, event, counters);

        if (error && error->status != PERFRIG_UNAVAILABLE) {
            error_free(absent);
            return error_context(error, "%s", event->text);
        }
        absent = error_worst(absent, error);
    }
    if (!counters->count)
        return absent ? absent : error_new(PERFRIG_UNAVAILABLE, "it has no polled event here");
    error_free(absent);
    for (int round = 0; round < READS; round++) {
        if (round)
            nanosleep(&(struct timespec){.tv_nsec = NS_BETWEEN_READS}, NULL);
        VEC_FOREACH (watched, counters)
            TRY(error_context(harness_blame(read_counter(listing, watched)), "%s", watched->name));
    }
    return NULL;
}

static struct perfrig_error *check_counters(struct harness *harness)
{
    watched_list counters = {0};
    struct listing listing;

    TRY(list_events(harness, &listing));

    struct perfrig_error *error = watch_counters(&listing, &counters);
    VEC_FOREACH (watched, &counters) {
        harness_step(harness, "closing a counter of %s", watched->name);
        if (listing.backend->calls.close_counter)
            listing.backend->calls.close_counter(listing.backend->self, watched->counter);
    }
    return error;
}

/* The command is never run, so there is nothing to read back, and unwrap has to say so. */
static struct perfrig_error *wrap_and_unwrap(struct listing *listing, const struct listed *event,
                                             uint64_t cookie)
{
    static const char *const command[] = {"true", NULL};
    const struct backend *backend = listing->backend;
    uint32_t wants_retry = 0;
    struct perfrig_pass pass = {
        .argv = command,
        .folder = listing->harness->scratch,
        .cookies = &cookie,
        .cookie_count = 1,
        .wants_retry = &wants_retry,
    };
    const char *const *argv = NULL;
    uint64_t value;

    harness_step(listing->harness, "wrapping a command for %s", event->text);
    TRY(backend->calls.wrap(backend->self, &pass, &argv));
    if (!argv || !argv[0])
        return FAULT("wrap gave no command for %s", event->text);
    harness_step(listing->harness, "unwrapping %s after a command that never ran", event->text);

    struct perfrig_error *error = backend->calls.unwrap(backend->self, &pass, &value);
    if (!error && !wants_retry)
        return FAULT("unwrap gave a value for %s, though the command never ran", event->text);
    error_free(error);
    return NULL;
}

static struct perfrig_error *check_wrapping(struct harness *harness)
{
    struct listing listing;

    TRY(list_events(harness, &listing));
    VEC_FOREACH (event, &listing.events) {
        struct perfrig_resolution resolution;

        if (event->unavailable || !listing.backend->calls.wrap)
            continue;
        TRY(resolve(&listing, event, &resolution));
        if (resolution.event.kind == PERFRIG_EVENT_WRAPPED)
            return wrap_and_unwrap(&listing, event, resolution.sources.items->cookie);
    }
    return error_new(PERFRIG_UNAVAILABLE, "it has no wrapped event here");
}

const struct test_case pmu_checks[] = {
    {"listing", check_listing},         {"resolving", check_resolving},
    {"wrong specs", check_wrong_specs}, {"counters", check_counters},
    {"wrapping", check_wrapping},       {0},
};
