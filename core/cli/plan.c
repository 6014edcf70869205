#include "cli/cli.h"
#include "cli/plan_view.h"
#include "measure/session.h"

static struct perfrig_error *show_plan(struct cli *cli, const struct job *job)
{
    const struct session_options options = {
        .job = job, .notices = &cli->notices, .sysroot = cli->sysroot};
    struct plan_view view;
    struct session *session;

    TRY(session_open(&options, &session));

    struct perfrig_error *error = plan_view_make(session_plan(session), &cli->arena, &view)
                                      ?: (cli->json ? plan_print_json : plan_print_text)(&view);
    session_close(session);
    return error;
}

static struct perfrig_error *run(struct cli *cli)
{
    return cli_with_job(cli, show_plan);
}

const struct cli_command cli_plan = {
    .name = "plan",
    .usage = "[the arguments of run] [--json] [--sysroot DIR]",
    .summary = "show what run would open, and why; run nothing",
    .details =
        "With --sysroot the plan is for the machine that `perfrig doctor --snapshot` copied,\n"
        "and assumes full privileges there.",
    .options = CLI_EVENTS | CLI_SETTINGS | CLI_OUTPUTS | CLI_JSON | CLI_SYSROOT,
    .max_operands = 1,
    .run = run,
};
