/* Workloads and helpers: one for each combination of `vary`. */
#include <sys/stat.h>

#include "job/steps.h"
#include "job/values.h"
#include "job/variables.h"

struct axis {
    const char *name;
    const char *place;
    string_list values;
};

struct grid {
    struct axis axes[JOB_PARAMS];
    size_t axis_count;
    size_t size;
    unsigned used; /* a bit for each axis */
};

static struct perfrig_error *too_many(void)
{
    return bad_input("the job has more than %d workloads, with every combination of 'vary'",
                     JOB_WORKLOADS);
}

/* As in "1,000, 2,000": a list that has spaces after its commas, or a part such as 000. */
static bool has_thousands_separator(const char *text)
{
    bool is_spaced = strstr(text, ", ");

    if (strpbrk(text, "\"'{"))
        return false;
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
        if (comma > text && is_among(comma[-1], DIGITS) && strspn(comma + 1, DIGITS) == 3 &&
            (is_spaced || comma[1] == '0'))
            return true;
    return false;
}

static struct perfrig_error *read_values(struct arena *arena, const char *text, struct axis *axis)
{
    string_list *values = &axis->values;

    if (has_thousands_separator(text))
        return error_remedy(
            bad_input("a comma in the values of %s looks like part of a number", axis->name),
            "write 1000 for 1,000, and a space after each comma between values");
    TRY(text_split(arena, text, ',', false, values));
    if (values->count > 1 && !*values->items[values->count - 1])
        values->count--;
    if (values->count > JOB_WORKLOADS)
        return too_many();
    VEC_FOREACH (value, values) {
        if (!**value)
            return error_remedy(bad_input("%s lacks a value", axis->name), "an empty one is \"\"");
        TRY_ALLOC(*value = text_unquote(arena, *value));
        for (const char **earlier = values->items; earlier < value; earlier++)
            if (!strcmp(*earlier, *value))
                return bad_input("%s has the value '%s' twice", axis->name, *value);
    }
    return NULL;
}

static struct perfrig_error *add_axis(struct builder *builder, const struct entry *entry,
                                      struct grid *grid)
{
    struct axis axis = {.place = entry->place};
    string_list items = {0};

    TRY(builder_items(builder, entry, &items));

    const char *text = items.count ? text_unquote(builder->arena, items.items[0]) : "";
    TRY_ALLOC(text);

    size_t length = text_identifier_length(text);
    const char *colon = text + length + strspn(text + length, " \t");
    if (!length || *colon != ':')
        return error_remedy(
            bad_input("expected a name of letters, digits and _, a colon and values"),
            "write vary = threads: 1, 2, 4");
    TRY_ALLOC(axis.name = arena_strndup(builder->arena, text, length));
    for (size_t i = 0; i < grid->axis_count; i++)
        if (!strcmp(grid->axes[i].name, axis.name))
            return bad_input("%s is already varied at %s", axis.name, grid->axes[i].place);
    if (grid->axis_count == JOB_PARAMS)
        return bad_input("a workload may vary at most %d names", JOB_PARAMS);
    TRY(read_values(builder->arena, colon + 1, &axis));
    grid->axes[grid->axis_count++] = axis;
    grid->size *= axis.values.count;
    return grid->size > JOB_WORKLOADS ? too_many() : NULL;
}

/* The last axis changes fastest, as in nested loops. */
static struct perfrig_error *set_params(struct builder *builder, const struct grid *grid,
                                        size_t index, struct job_workload *workload)
{
    LOCAL_BUFFER(label);
    size_t stride = grid->size;

    buffer_puts(&label, workload->name);
    for (size_t i = 0; i < grid->axis_count; i++) {
        const struct axis *axis = &grid->axes[i];

        stride /= axis->values.count;

        const char *value = axis->values.items[index / stride % axis->values.count];
        TRY_ALLOC(
            VEC_PUSH(builder->arena, &workload->params, (struct perfrig_pair){axis->name, value}));
        buffer_printf(&label, "%c%s=%s%s", i ? ',' : '[', axis->name, value,
                      i + 1 == grid->axis_count ? "]" : "");
    }
    TRY(variables_spend(builder, label.length));
    TRY_ALLOC(!label.failed &&
              (workload->label = arena_strdup(builder->arena, buffer_text(&label))));
    return NULL;
}

static struct perfrig_error *check_files(const struct job_workload *workload)
{
    const char *outputs[] = {workload->stdout_path, workload->stderr_path};
    struct stat input, output;

    if (!workload->stdin_path || stat(workload->stdin_path, &input) || !S_ISREG(input.st_mode))
        return NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(outputs); i++)
        if (outputs[i] && !stat(outputs[i], &output) && output.st_dev == input.st_dev &&
            output.st_ino == input.st_ino)
            return error_remedy(
                bad_input("writing %s would empty the file that 'stdin' reads", outputs[i]),
                "send the output to another file");
    return NULL;
}

static struct perfrig_error *build_one(struct builder *builder, const struct section *section,
                                       struct grid *grid, size_t index)
{
    /* Beside the news that a command has failed, "--" would read as a wrong option. */
    const char *place = strcmp(section->place, COMMAND_PLACE) ? section->place : NULL;
    struct workload_draft draft = {.workload = {.place = place, .name = section->name}};
    struct job *job = builder->job;

    if (job->workloads.count + job->helpers.count == JOB_WORKLOADS)
        return too_many();
    TRY(set_params(builder, grid, index, &draft.workload));
    builder->workload = &draft;

    struct perfrig_error *error = builder_read(builder, section, &draft);
    if (!error)
        draft.workload.command = command_as_shown(builder, section_get(section, "command"));
    builder->workload = NULL;
    TRY(error);
    TRY_ALLOC(draft.workload.command);
    TRY(check_files(&draft.workload));
    grid->used |= draft.used_params;
    if (draft.is_example && job->run.target != TARGET_WORKLOAD &&
        (job->run.pid || job->run.duration_ns))
        return NULL;
    if (section->kind == KIND_HELPER)
        TRY_ALLOC(VEC_PUSH(builder->arena, &job->helpers, draft.workload));
    else
        TRY_ALLOC(VEC_PUSH(builder->arena, &job->workloads, draft.workload));
    return NULL;
}

static struct perfrig_error *build_section(struct builder *builder, const struct section *section)
{
    struct grid grid = {.size = 1};

    VEC_FOREACH (entry, &section->entries)
        if (!strcmp(entry->name, "vary"))
            TRY(error_at(error_context(add_axis(builder, entry, &grid), "vary"), entry->place));
    for (size_t i = 0; i < grid.size; i++)
        TRY(error_at(build_one(builder, section, &grid, i), section->place));
    for (size_t i = 0; i < grid.axis_count && builder->notices; i++)
        if (!(grid.used >> i & 1))
            notices_warn(builder->notices,
                         "%s: no key uses ${%s}, so its values all run the same command",
                         grid.axes[i].place, grid.axes[i].name);
    return NULL;
}

struct perfrig_error *build_workloads(struct builder *builder)
{
    SECTION_FOREACH (section, builder->document, KIND_WORKLOAD)
        TRY(build_section(builder, section));
    SECTION_FOREACH (section, builder->document, KIND_HELPER)
        TRY(build_section(builder, section));
    return NULL;
}
