/* The conformance run: its arguments and its report. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/plugin/commands.h"
#include "cli/plugin/isolation.h"
#include "lib/file.h"
#include "plugin/trust.h"

/* So that sinks also see metrics with and without a value, and each verdict of an assertion. */
static const char *const canned_settings[] = {
    "metric.canned_ratio.expr=faulting / 2",
    "metric.canned_null.expr=faulting / 0",
    "check.canned_pass.assert=faulting > 1",
    "check.canned_fail.assert=faulting < 1",
};

static struct perfrig_error *identify(struct arena *arena, struct harness *harness)
{
    const char *file = basename(harness->path);
    size_t length = strlen(file);
    struct stat status;

    if (stat(harness->path, &status))
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot read %s", harness->path);
    for (int kind = PERFRIG_PLUGIN_PMU; kind <= PERFRIG_PLUGIN_SINK; kind++) {
        size_t start = strlen(plugin_kind_name(kind)) + 1;

        if (length > start + 3 && !strncmp(file, plugin_kind_name(kind), start - 1) &&
            file[start - 1] == '-' && !strcmp(file + length - 3, ".so")) {
            harness->kind = kind;
            TRY_ALLOC(harness->name = arena_strndup(arena, file + start, length - start - 3));
            return NULL;
        }
    }
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "perfrig would never load a file named %s", file),
        "a plugin's file is named pmu-NAME.so or sink-NAME.so");
}

/* Takes KEY=VALUE, or as for `perfrig run`, KIND.NAME.KEY=VALUE. */
static struct perfrig_error *add_option(struct arena *arena, struct harness *harness,
                                        const char *setting)
{
    const char *prefix =
        arena_printf(arena, "%s.%s.", plugin_kind_name(harness->kind), harness->name);

    TRY_ALLOC(prefix);

    const char *key = setting + (strncasecmp(setting, prefix, strlen(prefix)) ? 0 : strlen(prefix));
    size_t length = strcspn(key, ".=");
    if (key[length] != '=')
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "-s %s sets no option of this plugin", setting),
            "write -s KEY=VALUE or -s %sKEY=VALUE", prefix);

    struct job_option option = {SETTINGS_PLACE, arena_strndup(arena, key, length),
                                key + length + 1};
    TRY_ALLOC(option.key && VEC_PUSH(arena, &harness->section.options, option));
    return NULL;
}

static struct perfrig_error *make_job(struct cli *cli, struct harness *harness)
{
    struct job_request request = {.is_replay = true};
    size_t folder_length = (size_t)(basename(harness->path) - harness->path);
    const char *folder =
        folder_length ? arena_strndup(&cli->arena, harness->path, folder_length) : ".";

    harness->section = (struct job_plugin){.name = harness->name, .type = harness->name};
    VEC_FOREACH (setting, &cli->request.settings)
        TRY(add_option(&cli->arena, harness, *setting));
    for (size_t i = 0; i < ARRAY_LENGTH(canned_settings); i++)
        TRY_ALLOC(VEC_PUSH(&cli->arena, &request.settings, canned_settings[i]));
    TRY(job_load(&request, &cli->notices, &harness->job));
    TRY_ALLOC(folder && VEC_PUSH(&harness->job->arena, &harness->job->run.plugin_path, folder));
    return NULL;
}

static size_t add_checks(struct test_case *checks, size_t count, const struct test_case *table)
{
    while (table->name && count < MOST_CHECKS)
        checks[count++] = *table++;
    return count;
}

static struct perfrig_error *report(const struct harness *harness, const struct test_case *checks,
                                    const struct findings *findings)
{
    static const char *const labels[] = {"ok", "skipped", "FAILED"};
    size_t totals[ARRAY_LENGTH(labels)] = {0};

    if (findings->items[0].is_about_settings)
        return error_at(error_new(PERFRIG_BAD_INPUT, "%s", findings->items[0].text),
                        SETTINGS_PLACE);
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];

        totals[finding->kind]++;
        printf("%-8s %s%s", labels[finding->kind], checks[i].name, *finding->text ? ": " : "");
        cli_put_text(finding->text, stdout);
        putchar('\n');
    }
    printf("%zu passed, %zu skipped, %zu failed\n", totals[FINDING_PASSED], totals[FINDING_SKIPPED],
           totals[FINDING_FAILED]);
    fflush(stdout);
    return totals[FINDING_FAILED] ? FAULT("%s does not conform", harness->path) : NULL;
}

static struct perfrig_error *run_checks(struct arena *arena, struct harness *harness)
{
    const char *temporary = getenv("TMPDIR");
    char *scratch =
        arena_printf(arena, "%s/perfrig-XXXXXX", temporary && *temporary ? temporary : "/tmp");
    struct findings *findings = ARENA_NEW(arena, struct findings);
    struct test_case checks[MOST_CHECKS];
    size_t count = add_checks(checks, 0, common_checks);

    count =
        add_checks(checks, count, harness->kind == PERFRIG_PLUGIN_PMU ? pmu_checks : sink_checks);
    TRY_ALLOC(scratch && findings);
    if (!(harness->scratch = mkdtemp(scratch)))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot make %s", scratch);

    struct perfrig_error *error = run_isolated(harness, checks, count, findings);
    file_remove_tree(scratch);
    return error ? error : report(harness, checks, findings);
}

struct perfrig_error *plugin_test(struct cli *cli, const char *path)
{
    struct harness harness = {.path = path};

    if (trust_is_elevated())
        return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                      "a setuid or setcap perfrig loads only installed plugins"),
                            "test with a copy of perfrig that has no privileges");
    TRY(identify(&cli->arena, &harness));

    struct perfrig_error *error = make_job(cli, &harness);
    if (!error)
        error = run_checks(&cli->arena, &harness);
    if (harness.job)
        job_free(harness.job);
    return error;
}
