/* perfrig trend: measures over a series of results. A module of the plugins draws them. */
#include <strings.h>

#include "base/install.h"
#include "cli/cli.h"
#include "plugin/output/output.h"
#include "trend/changes.h"
#include "trend/history.h"
#include "trend/machines.h"

struct request {
    const struct trend_view *view;
    struct destination destination;
};
typedef VEC(struct request) request_list;

static struct perfrig_error *find_view(const struct trend_view *views, const char *type,
                                       size_t length, const struct trend_view **found)
{
    LOCAL_BUFFER(names);

    for (*found = views; (*found)->name; ++*found) {
        if (strlen((*found)->name) == length && !strncasecmp((*found)->name, type, length))
            return NULL;
        buffer_printf(&names, "%s%s", names.length ? ", " : "", (*found)->name);
    }
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "a trend cannot be written as '%.*s'", (int)length, type),
        "its types are: %s", buffer_text(&names));
}

static struct perfrig_error *add_request(struct cli *cli, const struct trend_view *views,
                                         const char *text, request_list *requests)
{
    size_t length = strcspn(text, ":");
    const char *path = text[length] ? text + length + 1 : "-";
    struct request request;

    TRY(find_view(views, text, length, &request.view));
    if (!*path)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' lacks its path", text),
                            "standard output is %s-", text);
    TRY(destination_find(path, &request.destination));
    VEC_FOREACH (other, requests)
        if (destination_is_same(&other->destination, &request.destination))
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s and %s would both write to %s",
                                          other->view->name, request.view->name,
                                          request.destination.shown),
                                "give each a path of its own: -o TYPE:PATH");
    TRY_ALLOC(VEC_PUSH(&cli->arena, requests, request));
    return NULL;
}

static struct perfrig_error *spare_results(const struct trend *trend, const struct request *request)
{
    struct stat file;

    if (request->destination.kind != DESTINATION_FILE || !request->destination.exists)
        return NULL;
    VEC_FOREACH (result, &trend->results)
        if (!stat((*result)->path, &file) && destination_is_file(&request->destination, &file))
            return error_remedy(
                error_new(PERFRIG_BAD_INPUT, "-o would replace the results in %s", (*result)->path),
                "choose another path");
    return NULL;
}

static struct perfrig_error *draw(const struct trend *trend, const struct request *request,
                                  struct output *output)
{
    LOCAL_BUFFER(text);

    TRY(output_start(output, &request->destination, false, false));
    request->view->draw(trend, output_info(output), &text);
    TRY_ALLOC(!text.failed);
    output_write(output, text.data, text.length);
    return output_finish(output);
}

static struct perfrig_error *read_requests(struct cli *cli, request_list *requests)
{
    const void *table;

    TRY(install_load(INSTALL_PLUGINS, TREND_VIEWS, &table));

    const struct trend_view *views = table;
    if (cli->json)
        TRY(add_request(cli, views, "json", requests));
    VEC_FOREACH (text, &cli->request.outputs)
        TRY(error_at(add_request(cli, views, *text, requests), "-o"));
    return requests->count ? NULL : add_request(cli, views, views->name, requests);
}

static struct perfrig_error *run_trend(struct cli *cli)
{
    struct services services = {.notices = &cli->notices};
    request_list requests = {0};
    struct trend trend;

    TRY(read_requests(cli, &requests));
    TRY(trend_read(&cli->arena, &cli->operands, &cli->notices, &trend));
    VEC_FOREACH (request, &requests)
        TRY(spare_results(&trend, request));
    TRY(trend_find_machines(&cli->arena, &trend));
    TRY(trend_find_changes(&cli->arena, &trend));
    VEC_FOREACH (request, &requests) {
        struct output *output = output_new(&services);

        TRY_ALLOC(output);
        notices_fail(&cli->notices, draw(&trend, request, output));
        output_free(output);
    }
    return NULL;
}

const struct cli_command cli_trend = {
    .name = "trend",
    .usage = "RESULTS.json...|FOLDER [--json] [-o TYPE[:PATH]]...",
    .summary = "show measures over a series of results, with their steps and creeps",
    .details = "TYPE is table, markdown, json or html. Results are put in the order in which they\n"
               "were measured; label each with -s run.tag=commit=ID when you measure it. Only\n"
               "results of one machine are compared. A file that is damaged, or holds no\n"
               "results, is named and skipped.",
    .options = CLI_JSON | CLI_OUTPUTS,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run_trend,
};
