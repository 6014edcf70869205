/* `callchain = auto`: frame pointers where they are enough, since they cost less and have no depth
 * limit in bytes. */
#include "plan/steps.h"
#include "symbols/symbols.h"

/* Leaves the path as it was written if the program is not found. */
static void find_program(const struct job_workload *workload, struct buffer *path)
{
    const char *name = workload->argv[0], *folders = getenv("PATH") ?: "";

    VEC_FOREACH (variable, &workload->env)
        if (starts_with(*variable, "PATH="))
            folders = *variable + strlen("PATH=");
    while (!strchr(name, '/') && *folders) {
        size_t length = strcspn(folders, ":");

        buffer_printf(path, "%.*s/%s", (int)length, folders, name);
        if (!access(buffer_text(path), X_OK))
            return;
        buffer_clear(path);
        folders += length + (folders[length] == ':');
    }
    if (workload->cwd && *name != '/')
        buffer_printf(path, "%s/", workload->cwd);
    buffer_puts(path, name);
}

static struct perfrig_error *suit_all_programs(const struct job *job, bool *suit)
{
    LOCAL_BUFFER(path);

    *suit = job->run.target == TARGET_WORKLOAD;
    if (job->run.pid) {
        buffer_printf(&path, "/proc/%d/exe", job->run.pid);

        AUTO_FREE char *program = realpath(buffer_text(&path), NULL);
        return symbols_suit_frame_pointers(program ?: buffer_text(&path), suit);
    }
    for (size_t i = 0; *suit && i < job->workloads.count; i++) {
        buffer_clear(&path);
        find_program(&job->workloads.items[i], &path);
        TRY_ALLOC(!path.failed);
        TRY(symbols_suit_frame_pointers(buffer_text(&path), suit));
    }
    return NULL;
}

struct perfrig_error *choose_callchain(struct planner *planner, const struct job_sampling *sampling,
                                       bool is_of_waits, enum job_callchain *callchain)
{
    bool suit = false;

    *callchain = sampling->callchain;
    if (sampling->has_callchain ? *callchain != CALLCHAIN_AUTO
                                : !is_of_waits && !(planner->needs & PERFRIG_NEED_STACKS))
        return NULL;
    if (!planner->auto_callchain) {
        TRY(suit_all_programs(planner->plan.job, &suit));
        planner->auto_callchain = suit ? CALLCHAIN_FP : CALLCHAIN_DWARF;
    }
    *callchain = planner->auto_callchain;
    return NULL;
}
