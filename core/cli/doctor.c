/* perfrig doctor: what this machine can measure, why not the rest, and the remedy. */
#include <string.h>

#include "cli/probe.h"
#include "cli/snapshot.h"
#include "cli/verify.h"

/* Backends list thousands of names, and closing a tracepoint takes long. */
#define PROBES_OF_A_PMU 48
#define PROBES_OF_TRACEPOINTS 1
#define NAMES_SHOWN 12

enum status {
    WORKS,
    USER_MODE_ONLY,
    NOT_TRIED,
    UNAVAILABLE,
    STATUSES
};

static const struct {
    const char *key;
    const char *label;
} statuses[STATUSES] = {
    [WORKS] = {"works", "works"},
    [USER_MODE_ONLY] = {"user_mode_only", "works in user mode only"},
    [NOT_TRIED] = {"not_tried", "listed, but not tried"},
    [UNAVAILABLE] = {"unavailable", "unavailable: "},
};

static const struct {
    const char *key;
    const char *label;
} accesses[] = {
    [ACCESS_USER_MODE] = {"user_mode", "your own programs, in user mode"},
    [ACCESS_KERNEL_MODE] = {"kernel_mode", "the same, in kernel mode too"},
    [ACCESS_CPU_WIDE] = {"cpu_wide", "whole CPUs, cgroups and uncore PMUs"},
};

/* The events of a backend that share an outcome. */
struct finding {
    const char *backend;
    enum status status;
    const char *reason;
    const char *remedy;
    string_list events;
};

struct doctor {
    struct inventory *inventory;
    struct arena *arena;
    struct machine *machine;
    struct perfrig_origin origin;
    const struct perfrig_cpu_model *model;
    struct machine_rights rights;
    struct finding access[ARRAY_LENGTH(accesses)];
    VEC(struct finding) findings;
    const struct perfrig_results *verified; /* NULL without --verify */
};

/* Takes the error, which may be NULL. */
static struct perfrig_error *note_failure(struct arena *arena, struct perfrig_error *error,
                                          struct finding *finding)
{
    if (!error || error == error_no_memory())
        return error;
    finding->status = UNAVAILABLE;
    finding->reason = arena_strdup(arena, error->cause);
    finding->remedy = error->remedy ? arena_strdup(arena, error->remedy) : NULL;

    bool is_kept = finding->reason && !finding->remedy == !error->remedy;
    error_free(error);
    TRY_ALLOC(is_kept);
    return NULL;
}

static struct perfrig_error *file_under(struct doctor *doctor, struct finding outcome,
                                        const char *spec)
{
    VEC_FOREACH (finding, &doctor->findings) {
        if (finding->backend == outcome.backend && finding->status == outcome.status &&
            !strcmp(finding->reason ?: "", outcome.reason ?: "")) {
            TRY_ALLOC(VEC_PUSH(doctor->arena, &finding->events, spec));
            return NULL;
        }
    }
    TRY_ALLOC(VEC_PUSH(doctor->arena, &outcome.events, spec) &&
              VEC_PUSH(doctor->arena, &doctor->findings, outcome));
    return NULL;
}

static struct perfrig_error *examine_event(struct doctor *doctor, const struct listed_event *event,
                                           bool is_tried)
{
    struct finding outcome = {.backend = event->backend->name, .status = NOT_TRIED};
    bool is_narrowed;

    /* Trying one that is listed as unavailable gives the remedy. */
    if (is_tried) {
        struct perfrig_error *error = probe_event(doctor->machine, event, &is_narrowed);

        outcome.status = is_narrowed ? USER_MODE_ONLY : WORKS;
        TRY(note_failure(doctor->arena, error, &outcome));
    }
    if (event->unavailable) {
        outcome.status = UNAVAILABLE;
        outcome.reason = event->unavailable;
    }
    return file_under(doctor, outcome, event->spec);
}

/* Names are alike if they are of one PMU, or both have a colon, or neither. */
static bool are_alike(const struct listed_event *a, const struct listed_event *b)
{
    size_t length = strcspn(a->spec, "/:"), other = strcspn(b->spec, "/:");

    return a->backend == b->backend && a->spec[length] == b->spec[other] &&
           (a->spec[length] != '/' || !strncmp(a->spec, b->spec, length + 1));
}

static struct perfrig_error *examine(struct doctor *doctor)
{
    size_t alike = 0;

    TRY(machine_origin(doctor->machine, &doctor->origin));
    TRY(machine_cpu_model(doctor->machine, &doctor->model));
    TRY(machine_rights(doctor->machine, &doctor->rights));
    for (size_t i = 0; i < ARRAY_LENGTH(accesses); i++)
        TRY(note_failure(doctor->arena, probe_access(doctor->machine, i), &doctor->access[i]));

    TRY(inventory_find_events(doctor->inventory));
    VEC_FOREACH (event, &doctor->inventory->events) {
        size_t limit = strchr(event->spec, ':') ? PROBES_OF_TRACEPOINTS : PROBES_OF_A_PMU;

        alike =
            event > doctor->inventory->events.items && are_alike(event - 1, event) ? alike + 1 : 0;
        TRY(examine_event(doctor, event, alike < limit));
    }
    return NULL;
}

static void put_machine(const struct doctor *doctor)
{
    const struct machine_rights *rights = &doctor->rights;

    puts("machine");
    inventory_put_line(2, "CPU: ", doctor->origin.cpu[0] ? doctor->origin.cpu : NULL);
    printf("  %u online%s\n", doctor->origin.cpu_count,
           doctor->model->is_guest ? ", in a virtual machine" : "");
    printf("  family %#x, model %#x, stepping %u\n", doctor->model->family, doctor->model->model,
           doctor->model->stepping);
    inventory_put_line(2, "kernel: ", doctor->origin.kernel);
    printf("\npermissions: perf_event_paranoid is %d%s%s%s%s\n", rights->paranoid,
           rights->has_perfmon ? ", with CAP_PERFMON" : "",
           rights->has_sys_admin ? ", with CAP_SYS_ADMIN" : "",
           rights->in_user_namespace ? ", in a user namespace" : "",
           rights->has_seccomp_filter ? ", under a seccomp filter" : "");
    for (size_t i = 0; i < ARRAY_LENGTH(accesses); i++) {
        inventory_put_row(doctor->access[i].reason ? "no" : "yes", strlen("yes"),
                          accesses[i].label);
        inventory_put_line(7, "", doctor->access[i].reason);
        inventory_put_line(7, "remedy: ", doctor->access[i].remedy);
    }
}

static void put_finding(const struct finding *finding)
{
    inventory_put_line(2, statuses[finding->status].label, finding->reason ?: "");
    inventory_put_names(4, &finding->events, NAMES_SHOWN);
    inventory_put_line(4, "remedy: ", finding->remedy);
}

static void put_report(const struct doctor *doctor)
{
    put_machine(doctor);
    VEC_FOREACH (plugin, &doctor->inventory->plugins) {
        if (plugin->kind != PERFRIG_PLUGIN_PMU && !plugin->unavailable)
            continue;
        inventory_put_line(0, plugin->kind == PERFRIG_PLUGIN_PMU ? "\nbackend " : "\nsink ",
                           plugin->name);
        inventory_put_line(2, "unavailable: ", plugin->unavailable);
        inventory_put_line(4, "remedy: ", plugin->remedy);
        for (enum status status = 0; !plugin->unavailable && status < STATUSES; status++)
            VEC_FOREACH (finding, &doctor->findings)
                if (finding->status == status && !strcmp(finding->backend, plugin->name))
                    put_finding(finding);
    }
    if (doctor->verified)
        verify_put(doctor->verified);
}

static bool add_json_lists(const struct doctor *doctor, json_t *access, json_t *events,
                           json_t *plugins)
{
    int failed = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(accesses); i++)
        failed |= json_array_append_new(
            access,
            json_pack("{ss sb so so}", "name", accesses[i].key, "allowed",
                      !doctor->access[i].reason, "reason", inventory_text(doctor->access[i].reason),
                      "remedy", inventory_text(doctor->access[i].remedy)));
    VEC_FOREACH (finding, &doctor->findings)
        failed |= json_array_append_new(
            events,
            json_pack("{so ss so so so}", "backend", inventory_text(finding->backend), "status",
                      statuses[finding->status].key, "reason", inventory_text(finding->reason),
                      "remedy", inventory_text(finding->remedy), "events",
                      inventory_texts(&finding->events)));
    VEC_FOREACH (plugin, &doctor->inventory->plugins)
        if (plugin->unavailable)
            failed |= json_array_append_new(
                plugins, json_pack("{so so so}", "path", inventory_text(plugin->path), "reason",
                                   inventory_text(plugin->unavailable), "remedy",
                                   inventory_text(plugin->remedy)));
    return !failed;
}

static json_t *report_json(const struct doctor *doctor)
{
    const struct perfrig_origin *origin = &doctor->origin;
    const struct machine_rights *rights = &doctor->rights;
    json_t *access = json_array(), *events = json_array(), *plugins = json_array();
    bool is_whole = add_json_lists(doctor, access, events, plugins);
    json_t *host =
        json_pack("{so so so so si sb}", "hostname", inventory_text(origin->hostname), "kernel",
                  inventory_text(origin->kernel), "cpu", inventory_text(origin->cpu), "arch",
                  inventory_text(origin->arch), "cpu_count", (int)origin->cpu_count, "virtual",
                  doctor->model->is_guest);
    json_t *permissions = json_pack(
        "{si sb sb sb sb so}", "perf_event_paranoid", rights->paranoid, "cap_perfmon",
        rights->has_perfmon, "cap_sys_admin", rights->has_sys_admin, "user_namespace",
        rights->in_user_namespace, "seccomp", rights->has_seccomp_filter, "access", access);
    json_t *report = json_pack("{so so so so}", "host", host, "permissions", permissions,
                               "findings", events, "unavailable_plugins", plugins);

    if (is_whole && (!doctor->verified ||
                     !json_object_set_new(report, "verify", verify_json(doctor->verified))))
        return report;
    json_decref(report);
    return NULL;
}

static struct perfrig_error *run_doctor(struct cli *cli)
{
    CLEANUP(inventory_close) struct inventory inventory = {0};
    CLEANUP(verify_close) struct verification verification = {.notices = NOTICES_INIT};
    struct doctor doctor = {.inventory = &inventory, .arena = &cli->arena};

    if (cli->request.settings.count && !cli->verify)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "-s changes the job that --verify runs"),
                            "add --verify, or leave it out");
    if (cli->snapshot)
        TRY(snapshot_write(cli->snapshot));
    TRY(inventory_open(cli, (string_list){0}, &inventory));
    doctor.machine = inventory.services.machine;
    TRY(examine(&doctor));
    if (cli->verify)
        TRY(verify_run(cli, &verification));
    doctor.verified = verification.results;
    if (cli->json) {
        TRY(cli_put_json(report_json(&doctor)));
    } else {
        put_report(&doctor);
        inventory_put_line(0, "\nto plan for this machine elsewhere: perfrig plan --sysroot ",
                           cli->snapshot);
    }
    return doctor.verified ? verify_outcome(doctor.verified) : NULL;
}

const struct cli_command cli_doctor = {
    .name = "doctor",
    .usage = "[--json] [--snapshot DIR] [--verify [-s SECTION.KEY=VALUE]...]",
    .summary = "say what this machine can measure, why not the rest, and the remedy",
    .details =
        "It opens the backends' events to see whether they work, and exits with 0 whatever\n"
        "it finds. With --verify it also counts workloads of known cost, and exits with 1 if\n"
        "a count is wrong, or else with 3 if one could not be made.",
    .options = CLI_JSON | CLI_SNAPSHOT | CLI_VERIFY | CLI_SETTINGS,
    .run = run_doctor,
};
