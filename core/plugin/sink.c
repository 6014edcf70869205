/* A sink's instance, and where its output goes. */
#include <string.h>

#include "plugin/instance.h"
#include "plugin/output/output.h"
#include "plugin/output/path_codes.h"

#define KNOWN_NEEDS (2 * PERFRIG_NEED_RAW - 1)

static struct instance *instance_of_sink(struct sink *sink)
{
    return CONTAINER_OF(sink, struct instance, sink);
}

static bool has_flag(const struct instance *instance, enum perfrig_sink_flag flag)
{
    return instance->plugin.sink.flags & flag;
}

static const char *pattern_of(const struct instance *instance)
{
    return instance->section.path ? instance->section.path : instance->plugin.sink.default_path;
}

static struct perfrig_error *named(const struct instance *instance, struct perfrig_error *error)
{
    return error_context(error, "sink '%s'", instance->section.name);
}

static struct perfrig_error *take_needs(struct sink *sink)
{
    sink->needs = sink->calls.needs ? sink->calls.needs(sink->self) : 0;
    if (sink->needs & ~KNOWN_NEEDS)
        return plugin_refusal("it needs something that this perfrig lacks (%#x)",
                              sink->needs & ~KNOWN_NEEDS);
    if (sink->needs & PERFRIG_NEED_RAW) {
        /* With only one of the two ways in, it would miss some runs without a word. */
        if (!sink->calls.raw || !sink->calls.samples)
            return plugin_refusal("it asks for raw records, but lacks the callback '%s'",
                                  sink->calls.raw ? "samples" : "raw");
        sink->needs |= PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS;
    }
    /* Names can only be asked of decoded samples. */
    if (sink->needs & PERFRIG_NEED_SYMBOLS)
        sink->needs = (sink->needs | PERFRIG_NEED_TIME_ORDER) & ~(uint32_t)PERFRIG_NEED_RAW;
    return NULL;
}

static struct perfrig_error *prepare(struct instance *instance)
{
    const char *pattern = pattern_of(instance);
    struct registry *registry = instance->registry;
    struct sink *sink = &instance->sink;

    if (pattern)
        TRY(path_codes_check(pattern));
    if (instance->section.append && !has_flag(instance, PERFRIG_SINK_APPENDABLE))
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "its format cannot be appended to"),
                            "put %%t in the path, for a new file each time");
    TRY(instance_open(instance));

    sink->name = instance->section.name;
    sink->calls = instance->plugin.sink;
    sink->self = instance->self;
    sink->is_per_dump = pattern && path_codes_use(pattern, 'n');
    sink->takes_stdout = !has_flag(instance, PERFRIG_SINK_FOR_PEOPLE) &&
                         (pattern ? descriptor_named(pattern) == STDOUT_FILENO
                                  : !has_flag(instance, PERFRIG_SINK_PATH_OPTIONAL));
    TRY(take_needs(sink));
    TRY_ALLOC(VEC_PUSH(&registry->arena, &registry->sinks, instance));
    return NULL;
}

static struct perfrig_error *open_section(struct registry *registry,
                                          const struct job_plugin *section, struct sink **sink)
{
    struct instance *instance;
    const char *path;

    TRY(search_require(&registry->search, PERFRIG_PLUGIN_SINK,
                       section->type ? section->type : section->name, &path));
    TRY(instance_new(registry, PERFRIG_PLUGIN_SINK, path, section, &instance));

    struct perfrig_error *error = named(instance, prepare(instance));
    if (error)
        instance_free(instance);
    else
        *sink = &instance->sink;
    return error;
}

struct perfrig_error *sink_open(struct registry *registry, const struct job_plugin *section,
                                struct sink **sink)
{
    return error_at(open_section(registry, section, sink), section->place);
}

static struct perfrig_error *find_expanded(struct instance *instance, const char *pattern,
                                           const struct perfrig_origin *origin, uint64_t dump)
{
    LOCAL_BUFFER(path);

    path_codes_expand(pattern, origin, dump, &path);
    TRY_ALLOC(!path.failed);
    return destination_find(path.data, &instance->destination);
}

static struct perfrig_error *find_destination(struct instance *instance,
                                              const struct perfrig_origin *origin, uint64_t dump)
{
    LOCAL_BUFFER(with_rank);
    const char *pattern = pattern_of(instance);

    if (!pattern && has_flag(instance, PERFRIG_SINK_PATH_OPTIONAL))
        return NULL;
    if (!pattern)
        pattern =
            origin->is_live && has_flag(instance, PERFRIG_SINK_FOR_PEOPLE) ? "/dev/stderr" : "-";
    TRY(find_expanded(instance, pattern, origin, dump));

    bool has_other_ranks = origin->is_live && origin->rank >= 0 && origin->rank_count != 1;
    if (!has_other_ranks || instance->destination.kind != DESTINATION_FILE ||
        path_codes_use(pattern, 'r'))
        return NULL;
    path_codes_add_rank(pattern, &with_rank);
    TRY_ALLOC(!with_rank.failed);
    notices_warn(instance->services->notices,
                 "ranks would overwrite each other's %s, so each writes %s, %%r being its rank",
                 pattern, with_rank.data);
    return find_expanded(instance, with_rank.data, origin, dump);
}

static bool would_collide(const struct instance *a, const struct instance *b)
{
    bool both_for_people =
        has_flag(a, PERFRIG_SINK_FOR_PEOPLE) && has_flag(b, PERFRIG_SINK_FOR_PEOPLE);

    /* Text for people can follow other such text, and a terminal or /dev/null takes anything. */
    if (S_ISCHR(a->destination.status.st_mode) ||
        (both_for_people && a->destination.kind == DESTINATION_DESCRIPTOR &&
         b->destination.kind == DESTINATION_DESCRIPTOR))
        return false;
    return destination_is_same(&a->destination, &b->destination);
}

static struct perfrig_error *claim(struct instance *instance, const struct perfrig_origin *origin,
                                   uint64_t dump)
{
    const struct destination *destination = &instance->destination;

    TRY(named(instance, find_destination(instance, origin, dump)));
    VEC_FOREACH (input, &instance->registry->inputs)
        if (destination_is_file(destination, input))
            return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                          "sink '%s' would overwrite %s, which is being read",
                                          instance->section.name, destination->shown),
                                "give it another path");
    VEC_FOREACH (other, &instance->registry->sinks)
        if (*other != instance && (*other)->has_destination && would_collide(instance, *other))
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "sinks '%s' and '%s' both write to %s",
                                          (*other)->section.name, instance->section.name,
                                          destination->shown),
                                "give each a path of its own");
    instance->has_destination = true;
    return NULL;
}

struct perfrig_error *sink_start_output(struct sink *sink, const struct perfrig_origin *origin,
                                        uint64_t dump_number)
{
    struct instance *instance = instance_of_sink(sink);

    /* Every sink's path is checked before the first one touches its file. */
    VEC_FOREACH (each, &instance->registry->sinks)
        if (*each == instance || !(*each)->has_destination)
            TRY(error_at(claim(*each, origin, dump_number), (*each)->section.place));

    struct perfrig_error *error =
        output_start(instance->output, &instance->destination,
                     has_flag(instance, PERFRIG_SINK_STREAM), instance->section.append);
    return error_at(named(instance, error), instance->section.place);
}

struct perfrig_error *sink_outcome(struct sink *sink, struct perfrig_error *returned)
{
    struct instance *instance = instance_of_sink(sink);

    return named(instance, error_worst(output_failure(instance->output), returned));
}

struct perfrig_error *sink_flush(struct sink *sink)
{
    output_flush(instance_of_sink(sink)->output);
    return sink_outcome(sink, NULL);
}

struct perfrig_error *sink_finish_output(struct sink *sink)
{
    struct instance *instance = instance_of_sink(sink);

    return named(instance, output_finish(instance->output));
}

void sink_close(struct sink *sink)
{
    if (!sink)
        return;

    struct instance *instance = instance_of_sink(sink);
    struct registry *registry = instance->registry;
    size_t kept = 0;

    VEC_FOREACH (each, &registry->sinks)
        if (*each != instance)
            registry->sinks.items[kept++] = *each;
    registry->sinks.count = kept;
    instance_free(instance);
}
