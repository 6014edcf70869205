/* Turns a request into a job, section by section. */
#include "job/files.h"
#include "job/request.h"
#include "job/steps.h"
#include "job/values.h"
#include "lib/clock.h"
#include "machine/machine.h"

#define AUTO_BUDGET_NS (300 * NS_PER_S)

static struct perfrig_error *contradiction(const struct section *run, const char *key,
                                           const char *cause, const char *remedy)
{
    return error_at(error_remedy(bad_input("%s", cause), "%s", remedy), section_place(run, key));
}

static struct perfrig_error *check_target_helper(const struct job *job)
{
    struct spelling spelling = {.word = job->run.helper};

    VEC_FOREACH (helper, &job->helpers) {
        if (!strcmp(helper->label, job->run.helper))
            return NULL;
        spelling_offer(&spelling, helper->label);
    }
    return text_suggest(bad_input("there is no [helper %s]", job->run.helper), &spelling);
}

static struct perfrig_error *settle_run(struct job *job, const struct section *section)
{
    struct job_run *run = &job->run;
    const char *again = run->repeat != 1        ? "repeat"
                        : run->warmup           ? "warmup"
                        : job_takes_passes(run) ? "multiplex"
                                                : NULL;

    if (!run->repeat && !run->budget_ns)
        run->budget_ns = AUTO_BUDGET_NS;
    if (run->target == TARGET_WORKLOAD && !job->workloads.count)
        return contradiction(section, "target", "the target is the workload, and there is none",
                             "add a [workload], or -- COMMAND");
    if (run->helper)
        TRY(error_at(check_target_helper(job), section_place(section, "target")));
    if (again && !job->workloads.count && !run->duration_ns)
        return contradiction(section, again, "a run that has no end cannot be repeated",
                             "give it a workload or a duration");
    if (!run->repeat && !job->checks.count)
        return contradiction(
            section, "repeat",
            "'repeat = auto' runs until the checks are decided, and there are none",
            "add a [check], or give a number");
    if (run->paused && !run->control)
        return contradiction(section, "paused", "nothing could end the pause",
                             "set 'control' to a FIFO, and write 'enable' to it");
    return NULL;
}

static struct perfrig_error *read_options(struct builder *builder, const struct section *section,
                                          struct job_plugin *plugin)
{
    VEC_FOREACH (entry, &section->entries) {
        string_list values = {0};

        if (entry->key != &job_option_key)
            continue;
        TRY(error_at(builder_items(builder, entry, &values), entry->place));
        VEC_FOREACH (value, &values)
            TRY_ALLOC(VEC_PUSH(builder->arena, &plugin->options,
                               (struct job_option){entry->place, entry->name, *value}));
    }
    return NULL;
}

static struct perfrig_error *read_plugin(struct builder *builder, const struct section *section,
                                         struct job_plugin *plugin)
{
    *plugin = (struct job_plugin){.place = section->place, .name = section->name};
    TRY(builder_read(builder, section, plugin));
    if (!plugin->type)
        TRY(error_at(value_plugin(builder, NULL, section->name, &plugin->type), section->place));
    return read_options(builder, section, plugin);
}

static struct perfrig_error *check_sink(const struct job *job, const struct job_plugin *sink)
{
    if (sink->append && !sink->path)
        return bad_input("'append' has no effect without 'path'");
    if (!sink->path || !strcmp(sink->path, "-") || starts_with(sink->path, "/dev/"))
        return NULL;
    VEC_FOREACH (other, &job->sinks)
        if (other->path && !strcmp(other->path, sink->path))
            return error_remedy(bad_input("the sinks %s and %s would both write %s", other->name,
                                          sink->name, sink->path),
                                "give each a path of its own");
    return NULL;
}

/* The default sink only counts samples, so alone it would throw them away. */
static struct perfrig_error *add_sampling_sink(struct builder *builder, struct document *document)
{
    const struct job_request *request = builder->request;
    const struct section *only = document_first(document, KIND_SINK);
    bool samples = request->is_replay;
    struct job_plugin sink;

    VEC_FOREACH (group, &builder->job->groups)
        samples |= group->sampling != NULL;
    if (!samples || !request->sampling_sink || document_count(document, KIND_SINK) != 1)
        return NULL;
    TRY(read_plugin(builder, only, &sink));
    if (strcmp(sink.type, request->default_sink) != 0)
        return NULL;
    return document_add_sink(document, request->sampling_sink);
}

static struct perfrig_error *build_sinks(struct builder *builder)
{
    struct job *job = builder->job;
    struct job_plugin plugin;

    SECTION_FOREACH (section, builder->document, KIND_SINK) {
        TRY(read_plugin(builder, section, &plugin));
        TRY(error_at(check_sink(job, &plugin), section_place(section, "path")));
        TRY_ALLOC(VEC_PUSH(builder->arena, &job->sinks, plugin));
    }
    return NULL;
}

static struct perfrig_error *build_backends(struct builder *builder, struct document *document)
{
    struct job *job = builder->job;
    struct job_plugin plugin;

    SECTION_FOREACH (section, document, KIND_PMU) {
        TRY(read_plugin(builder, section, &plugin));
        TRY_ALLOC(VEC_PUSH(builder->arena, &job->pmus, plugin));
    }
    if (!job->run.metrics.count &&
        (builder->request->is_replay || !job->run.optional_metrics.count))
        return builder->request->is_replay ? NULL : document_add_default_events(document);
    if (builder->request->add_metrics)
        return builder->request->add_metrics(builder, document);
    return error_at(bad_input("'metrics' has no effect on what is already measured"),
                    section_place(document_first(document, KIND_RUN), "metrics"));
}

static struct perfrig_error *record_section(struct job *job, const char *kind, const char *name,
                                            const entry_list *entries)
{
    size_t count = entries->count;
    struct perfrig_section *record = ARENA_NEW(&job->arena, struct perfrig_section);
    struct perfrig_pair *pairs = ARENA_ARRAY(&job->arena, struct perfrig_pair, count + 1);
    const struct perfrig_pair **keys =
        ARENA_ARRAY(&job->arena, const struct perfrig_pair *, count + 1);

    TRY_ALLOC(record && pairs && keys && VEC_PUSH(&job->arena, &job->sections, record));
    for (size_t i = 0; i < count; i++) {
        pairs[i] = (struct perfrig_pair){entries->items[i].name, entries->items[i].value};
        keys[i] = &pairs[i];
    }
    *record = (struct perfrig_section){kind, name, keys, count};
    return NULL;
}

static void builder_close(struct builder *builder)
{
    machine_close(builder->machine);
}

static struct perfrig_error *build(struct job *job, const struct job_request *request,
                                   struct notices *notices)
{
    static const struct section no_run = {.kind = KIND_RUN, .name = "", .place = "[run]"};
    struct document document = {.arena = &job->arena};
    CLEANUP(builder_close)
    struct builder builder = {&job->arena, job, &document, request, .notices = notices};

    TRY(document_from_request(&document, request));
    job->files = document.files;

    const struct section *run = document_first(&document, KIND_RUN) ?: &no_run;
    job->run.place = run->place;
    TRY(builder_read(&builder, run, &job->run));
    if (!request->is_replay && !section_get(run, "target"))
        job->run.target =
            document_first(&document, KIND_WORKLOAD) ? TARGET_WORKLOAD : TARGET_SYSTEM;
    TRY(build_backends(&builder, &document));
    if (!request->is_replay) {
        TRY(build_workloads(&builder));
        TRY(build_policies(&builder));
        TRY(build_groups(&builder));
        TRY(assign_policies(&builder));
    }
    TRY(build_checks(&builder));
    TRY(add_sampling_sink(&builder, &document));
    TRY(build_sinks(&builder));
    TRY(check_names(&builder));
    if (!request->is_replay)
        TRY(settle_run(job, run));
    VEC_FOREACH (section, &document.sections)
        TRY(record_section(job, job_kinds[(*section)->kind].name, (*section)->name,
                           &(*section)->entries));
    if (builder.constants.count)
        TRY(record_section(job, JOB_CONSTANTS_KIND, "", &builder.constants));
    return NULL;
}

struct perfrig_error *job_load(const struct job_request *request, struct notices *notices,
                               struct job **job)
{
    TRY_ALLOC(*job = calloc(1, sizeof(**job)));

    struct perfrig_error *error = build(*job, request, notices);
    if (error) {
        job_free(*job);
        *job = NULL;
    }
    return error;
}

void job_free(struct job *job)
{
    if (job)
        arena_free(&job->arena);
    free(job);
}
