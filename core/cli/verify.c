#include "cli/verify.h"

#include <string.h>

#include "base/install.h"
#include "cli/inventory.h"
#include "cli/signals.h"

#define JOB_FILE "doctor/verify.ini"
#define PROGRAM "known-cost"
#define PROGRAM_VARIABLE "PERFRIG_KNOWN_COST"
#define LABEL_COLUMN 11

static const struct outcome {
    const char *key;
    const char *label;
} right = {"right", "right"}, wrong = {"wrong", "WRONG"},
  not_counted = {"not_counted", "not counted"};

static const struct outcome *outcome_of(const struct perfrig_check *check)
{
    if (check->verdict == PERFRIG_VERDICT_PASS)
        return &right;
    return check->verdict == PERFRIG_VERDICT_FAIL ? &wrong : &not_counted;
}

static struct perfrig_error *find_file(struct arena *arena, enum install_folder where,
                                       const char *name, const char **path)
{
    char folder[PATH_MAX];

    TRY(install_folder(where, folder));
    TRY_ALLOC(*path = arena_printf(arena, "%s/%s", folder, name));
    return NULL;
}

/* The report tells of checks and counts, but not why a workload failed. */
static void pass_on_failure(void *notices, const struct perfrig_error *notice)
{
    if (notice->status > PERFRIG_UNAVAILABLE)
        notices_warn(notices, "%s", notice->cause);
}

struct perfrig_error *verify_run(struct cli *cli, struct verification *verification)
{
    /* Static for the signal handlers, which stay installed. */
    static struct control control;
    const char *program = NULL;

    TRY(find_file(&cli->arena, INSTALL_JOBS, JOB_FILE, &cli->request.path));
    TRY(find_file(&cli->arena, INSTALL_MODULES, PROGRAM, &program));
    TRY_ALLOC(!setenv(PROGRAM_VARIABLE, program, 1));
    TRY(job_load(&cli->request, &cli->notices, &verification->job));
    verification->notices.show = pass_on_failure;
    verification->notices.context = &cli->notices;
    TRY(control_open(&control));
    TRY(session_open(&(struct session_options){.job = verification->job,
                                               .notices = &verification->notices,
                                               .control = &control},
                     &verification->session));
    signals_catch(&control);

    struct perfrig_error *error = session_run(verification->session);
    cli->stop_signal = session_stop_signal(verification->session);
    verification->results = session_results(verification->session);
    return error;
}

void verify_close(struct verification *verification)
{
    if (verification->session)
        session_close(verification->session);
    job_free(verification->job);
    notices_free(&verification->notices);
}

/* Without the name of the count that lacks a value, so that checks can share a cause. */
static const char *cause_of(const struct perfrig_check *check)
{
    static const char lead[] = " has no value: ";
    const char *found = strstr(check->reason, lead);

    return found ? found + strlen(lead) : check->reason;
}

void verify_put(const struct perfrig_results *results)
{
    inventory_put_line(0, "\ncounts of workloads of known cost, by ", results->origin->tool);
    for (size_t i = 0; i < results->check_count; i++) {
        const struct perfrig_check *check = results->checks[i];

        inventory_put_row(outcome_of(check)->label, LABEL_COLUMN, check->name);
        if (i + 1 == results->check_count ||
            strcmp(cause_of(check), cause_of(results->checks[i + 1])) != 0)
            inventory_put_line(4, "", cause_of(check));
    }
    for (size_t i = 0; i < results->warning_count; i++)
        inventory_put_line(2, "note: ", results->warnings[i]);
}

json_t *verify_json(const struct perfrig_results *results)
{
    json_t *checks = json_array();

    for (size_t i = 0; i < results->check_count; i++) {
        const struct perfrig_check *check = results->checks[i];

        if (json_array_append_new(checks,
                                  json_pack("{so ss so}", "name", inventory_text(check->name),
                                            "status", outcome_of(check)->key, "reason",
                                            inventory_text(check->reason)))) {
            json_decref(checks);
            return NULL;
        }
    }
    return checks;
}

/* A wrong count is the worse news, though its exit status is the lower. */
struct perfrig_error *verify_outcome(const struct perfrig_results *results)
{
    size_t wrongs = 0, missing = 0;

    for (size_t i = 0; i < results->check_count; i++) {
        wrongs += outcome_of(results->checks[i]) == &wrong;
        missing += outcome_of(results->checks[i]) == &not_counted;
    }
    if (wrongs)
        return error_remedy(error_new(PERFRIG_CHECK_FAILED, "%zu of %zu counts came out wrong",
                                      wrongs, results->check_count),
                            "if that happens again on an idle machine, report it as a bug, with "
                            "this report attached");
    if (missing)
        return error_new(PERFRIG_UNAVAILABLE,
                         "no count came out wrong, but %zu of %zu could not be made", missing,
                         results->check_count);
    return NULL;
}
