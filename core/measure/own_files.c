#include "measure/own_files.h"

#include <string.h>
#include <strings.h>

#include "job/inputs.h"
#include "machine/ranks.h"
#include "plugin/output/path_codes.h"

struct renaming {
    struct arena *arena;
    struct notices *notices;
    const struct job *job;
    struct rank rank;
};

/* As in `stdout = log.${PMI_RANK}`. */
static bool names_rank_variable(const struct job *job, const char *name, const char *key)
{
    VEC_FOREACH (section, &job->sections) {
        for (size_t i = 0; i < (*section)->key_count; i++) {
            const struct perfrig_pair *pair = (*section)->keys[i];

            if (!strcasecmp(pair->key, key) && (!name || !strcmp((*section)->name, name)) &&
                (strstr(pair->value, "_RANK}") || strstr(pair->value, "{SLURM_PROCID}")))
                return true;
        }
    }
    return false;
}

/* A device, a pipe or a descriptor of ours takes the output of any number of ranks. */
static bool can_be_shared(const char *path)
{
    static const char *const descriptors[] = {"/dev/std", "/dev/fd/", "/proc/"};
    struct stat status;

    for (size_t i = 0; i < ARRAY_LENGTH(descriptors); i++)
        if (starts_with(path, descriptors[i]))
            return true;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

/* `name` is that of the workload or helper, or NULL for the control FIFO. */
static struct perfrig_error *make_own(const struct renaming *how, const char *name, const char *key,
                                      const char **path)
{
    LOCAL_BUFFER(with_rank);

    if (*path && !strstr(*path, "%r") && rank_has_others(how->rank) &&
        !(name && can_be_shared(*path)) && !names_rank_variable(how->job, name, key)) {
        path_codes_add_rank(*path, &with_rank);
        TRY_ALLOC(!with_rank.failed);
        notices_warn(how->notices, "ranks cannot share %s, so each has %s, %%r being its rank",
                     *path, with_rank.data);
        TRY_ALLOC(*path = arena_strdup(how->arena, with_rank.data));
    }
    for (const char *code; *path && (code = strstr(*path, "%r"));)
        TRY_ALLOC(*path = arena_printf(how->arena, "%.*s%d%s", (int)(code - *path), *path,
                                       MAX(how->rank.number, 0), code + 2));
    return NULL;
}

static struct perfrig_error *make_outputs_own(const struct renaming *how,
                                              struct job_workload **list, size_t count)
{
    TRY_ALLOC(*list = arena_copy(how->arena, *list, count * sizeof(**list)));
    for (struct job_workload *item = *list; item < *list + count; item++) {
        TRY(make_own(how, item->name, "stdout", &item->stdout_path));
        TRY(make_own(how, item->name, "stderr", &item->stderr_path));
    }
    return NULL;
}

struct perfrig_error *own_files_choose(struct arena *arena, struct notices *notices,
                                       const struct job *job, const struct job **own)
{
    struct renaming how = {arena, notices, job, rank_find()};
    struct job *copy = arena_copy(arena, job, sizeof(*job));

    TRY_ALLOC(copy);
    *own = copy;
    TRY(make_own(&how, NULL, "control", &copy->run.control));
    TRY(make_outputs_own(&how, &copy->workloads.items, copy->workloads.count));
    return make_outputs_own(&how, &copy->helpers.items, copy->helpers.count);
}

/* What the file is needed as; or NULL. A helper may well write what a workload reads. */
static const char *use_as_input(const struct job *job, const char *output, bool is_helper)
{
    struct stat file;

    if (!output || stat(output, &file) || !S_ISREG(file.st_mode) || !file.st_size)
        return NULL;
    VEC_FOREACH (path, &job->files)
        if (path_leads_to(*path, &file))
            return "a job file";
    VEC_FOREACH (check, &job->checks)
        if (path_leads_to(check->baseline, &file))
            return "a baseline";
    VEC_FOREACH (workload, &job->workloads) {
        if (!is_helper && path_leads_to(workload->stdin_path ?: "/dev/stdin", &file))
            return "a workload's standard input";
        if (!is_helper && workload_names_file(workload, &file))
            return "a file that a workload's command names";
    }
    return NULL;
}

static struct perfrig_error *check_outputs(const struct job *job, const struct job_workload *writer,
                                           bool is_helper)
{
    const char *paths[] = {writer->stdout_path, writer->stderr_path}, *use;

    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        if ((use = use_as_input(job, paths[i], is_helper)))
            return error_remedy(
                error_new(PERFRIG_BAD_INPUT, "writing %s would empty %s", paths[i], use),
                "send the output to another file");
    return NULL;
}

struct perfrig_error *own_files_check(const struct job *job)
{
    VEC_FOREACH (workload, &job->workloads)
        TRY(error_at(check_outputs(job, workload, false), workload->place));
    VEC_FOREACH (helper, &job->helpers)
        TRY(error_at(check_outputs(job, helper, true), helper->place));
    return NULL;
}
