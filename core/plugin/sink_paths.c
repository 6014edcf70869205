#include "plugin/sink_paths.h"

#include <string.h>

#include "job/inputs.h"
#include "plugin/output/path_codes.h"

static bool has_flag(const struct sink *sink, enum perfrig_sink_flag flag)
{
    return sink->calls.flags & flag;
}

bool sink_takes_stdout(const struct sink *sink)
{
    return !has_flag(sink, PERFRIG_SINK_FOR_PEOPLE) &&
           (sink->pattern ? descriptor_named(sink->pattern) == STDOUT_FILENO
                          : !has_flag(sink, PERFRIG_SINK_PATH_OPTIONAL));
}

static struct perfrig_error *find_expanded(struct sink *sink, const char *pattern,
                                           const struct perfrig_origin *origin, uint64_t dump)
{
    LOCAL_BUFFER(path);

    path_codes_expand(pattern, origin, dump, &path);
    TRY_ALLOC(!path.failed);
    return destination_find(path.data, &sink->destination);
}

static struct perfrig_error *find_destination(struct sink *sink,
                                              const struct perfrig_origin *origin, uint64_t dump)
{
    LOCAL_BUFFER(with_rank);
    const char *pattern = sink->pattern;

    if (!pattern && has_flag(sink, PERFRIG_SINK_PATH_OPTIONAL))
        return NULL;
    if (!pattern)
        pattern = origin->is_live && has_flag(sink, PERFRIG_SINK_FOR_PEOPLE) ? "/dev/stderr" : "-";
    TRY(find_expanded(sink, pattern, origin, dump));

    bool has_other_ranks = origin->is_live && origin->rank >= 0 && origin->rank_count != 1;
    if (!has_other_ranks || sink->destination.kind != DESTINATION_FILE ||
        path_codes_use(pattern, 'r'))
        return NULL;
    path_codes_add_rank(pattern, &with_rank);
    TRY_ALLOC(!with_rank.failed);
    notices_warn(sink->registry->services.notices,
                 "ranks would overwrite each other's %s, so each writes %s, %%r being its rank",
                 pattern, with_rank.data);
    return find_expanded(sink, with_rank.data, origin, dump);
}

static bool would_collide(const struct sink *a, const struct sink *b)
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

static struct perfrig_error *would_overwrite(const struct sink *sink, const char *what)
{
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "sink '%s' would overwrite %s, which is %s",
                                  sink->section->name, sink->destination.shown, what),
                        "give it another path");
}

static bool leads_to(const char *path, const struct destination *destination)
{
    return destination->exists && path_leads_to(path, &destination->status);
}

static bool is_output(const char *path, const struct destination *destination)
{
    struct destination output;

    if (!path)
        return false;
    error_free(destination_find(path, &output));
    return output.kind == DESTINATION_FILE && destination_is_same(&output, destination);
}

static struct perfrig_error *check_commands(const struct sink *sink,
                                            const struct job_workload *commands, size_t count)
{
    const struct destination *destination = &sink->destination;
    bool has_content = destination->status.st_size && !sink->section->append;

    for (const struct job_workload *command = commands; count--; command++) {
        if (leads_to(command->stdin_path ?: "/dev/stdin", destination))
            return would_overwrite(sink, "a command's standard input");
        if (is_output(command->stdout_path, destination) ||
            is_output(command->stderr_path, destination))
            return would_overwrite(sink, "a command's output");
        if (has_content && workload_names_file(command, &destination->status))
            return error_remedy(would_overwrite(sink, "named in a command"),
                                "give it another path, or remove the file if it is no input");
    }
    return NULL;
}

static struct perfrig_error *check_inputs(const struct sink *sink, bool is_live)
{
    const struct job *job = sink->registry->services.job;

    VEC_FOREACH (input, &sink->registry->inputs)
        if (destination_is_file(&sink->destination, input))
            return would_overwrite(sink, "being read");
    VEC_FOREACH (path, &job->files)
        if (leads_to(*path, &sink->destination))
            return would_overwrite(sink, "a job file");
    if (!is_live || sink->destination.kind != DESTINATION_FILE)
        return NULL;
    TRY(check_commands(sink, job->workloads.items, job->workloads.count));
    return check_commands(sink, job->helpers.items, job->helpers.count);
}

static struct perfrig_error *claim(struct sink *sink, const sink_list *sinks,
                                   const struct perfrig_origin *origin, uint64_t dump)
{
    const struct destination *destination = &sink->destination;

    TRY(error_context(find_destination(sink, origin, dump), "sink '%s'", sink->section->name));
    TRY(check_inputs(sink, origin->is_live));
    VEC_FOREACH (other, sinks)
        if (other != sink && other->has_destination && would_collide(sink, other))
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "sinks '%s' and '%s' both write to %s",
                                          other->section->name, sink->section->name,
                                          destination->shown),
                                "give each a path of its own");
    sink->has_destination = true;
    return NULL;
}

struct perfrig_error *sink_claim_path(struct sink *sink, const sink_list *sinks,
                                      const struct perfrig_origin *origin, uint64_t dump_number)
{
    return error_at(claim(sink, sinks, origin, dump_number), sink->section->place);
}
