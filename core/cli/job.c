#include "cli/cli.h"
#include "formulas/expand.h"
#include "plugin/wildcards.h"

struct perfrig_error *cli_with_job(struct cli *cli, cli_job_fn use)
{
    struct job *job;

    cli->request.path = cli->operands.count ? cli->operands.items[0] : NULL;
    cli->request.sysroot = cli->sysroot;
    cli->request.add_metrics = formulas_expand;
    cli->request.match_events = wildcards_match;
    cli->request.default_sink = "table";
    cli->request.sampling_sink = "hotspots";
    TRY(job_load(&cli->request, &cli->notices, &job));

    struct perfrig_error *error = use(cli, job);
    job_free(job);
    return error;
}
