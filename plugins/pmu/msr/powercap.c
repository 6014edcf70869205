/*
 * Polls energy through the kernel's powercap zones. They know servers that its power PMU does not,
 * such as Granite Rapids, and can be read where the raw device is absent or locked down.
 */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "access.h"
#include "lib/file.h"

#define ZONES "/sys/class/powercap"
#define PATH_SIZE (sizeof(ZONES) + NAME_MAX + 32)

struct zone {
    uint64_t cookie;
    double step;            /* the microjoules of one step of the register */
    char energy[PATH_SIZE]; /* the file that gives microjoules */
};

struct zone_search {
    const struct perfrig_host *host;
    const struct msr *msr;
    struct zone *zone;
    char package[32]; /* the name of the socket's zone */
};

static struct perfrig_error *read_zone_file(const struct perfrig_host *host, const char *zone,
                                            size_t length, const char *file, const char **text)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof(path), ZONES "/%.*s/%s", (int)length, zone, file);
    TRY(host->machine->read_file(host, path, text));
    *text = *text ?: "";
    return NULL;
}

/* Not intel-rapl-mmio, which shows the same energy again. AMD's zones have this name too. */
static bool is_rapl_zone(const char *folder)
{
    int end = 0;

    sscanf(folder, "intel-rapl:%*[0-9]%n:%*[0-9]%n", &end, &end);
    return end && !folder[end];
}

/* intel-rapl:1:0 is a part of intel-rapl:1, and only a zone's name says which package that is. */
static struct perfrig_error *match_zone(void *context, const char *folder)
{
    const struct zone_search *search = context;
    const char *name, *parent, *range;

    if (!is_rapl_zone(folder))
        return NULL;

    const char *part = strchr(strchr(folder, ':') + 1, ':');
    TRY(read_zone_file(search->host, folder, strlen(folder), "name", &name));
    TRY(read_zone_file(search->host, folder, part ? (size_t)(part - folder) : strlen(folder),
                       "name", &parent));
    if (strcmp(strcmp(name, search->package) ? name : "package", search->msr->zone) != 0 ||
        (search->msr->scope == SCOPE_PACKAGE && strcmp(parent, search->package) != 0))
        return NULL;
    TRY(read_zone_file(search->host, folder, strlen(folder), "max_energy_range_uj", &range));
    search->zone->step = (double)strtoull(range, NULL, 10) / UINT32_MAX;
    snprintf(search->zone->energy, PATH_SIZE, ZONES "/%s/energy_uj", folder);
    return NULL;
}

/* The step is 0 if there is no such zone. */
static struct perfrig_error *find_zone(const struct perfrig_host *host, const struct msr *msr,
                                       int socket, struct zone *zone)
{
    struct zone_search search = {host, msr, zone, ""};

    zone->step = 0;
    snprintf(search.package, sizeof(search.package), "package-%d", socket);
    return host->machine->list_folder(host, ZONES, match_zone, &search);
}

/* Gives the register's own value, so that the host can see it wrap. Returns 0 or an errno. */
static int read_zone(const struct zone *zone, uint64_t *steps)
{
    LOCAL_BUFFER(text);
    int code = file_read(zone->energy, 32, &text);

    *steps = (uint64_t)llround((double)strtoull(buffer_text(&text), NULL, 10) / zone->step);
    return code ?: text.length ? 0 : ENODATA;
}

struct perfrig_error *ask_powercap(const struct request *request, struct answer *answer)
{
    const struct perfrig_host *host = request->host;
    const struct perfrig_cpu *const *cpus;
    struct zone zone = {0};
    uint64_t steps = 1;
    size_t count;

    /* A register that the vendor lacks has no zone: AMD's "core" is one core, not all of them. */
    if (request->by_address || !request->msr->zone || !request->address || request->terms[0])
        return ANSWER_NO(answer, NULL, "powercap does not give it");
    TRY(host->machine->cpus(host, &cpus, &count));
    if (count)
        TRY(find_zone(host, request->msr, cpus[0]->socket, &zone));
    if (zone.step == 0)
        return ANSWER_NO(answer, "sudo modprobe intel_rapl_msr", "powercap has no zone for it");

    int code = host->machine->is_live(host) ? read_zone(&zone, &steps) : 0;
    answer->needs_root = code == EACCES;
    if (answer->needs_root)
        return ANSWER_NO(answer, "run perfrig with sudo", "powercap's energy_uj needs root");
    if (code || !steps)
        return ANSWER_NO(answer, NULL, "powercap's energy_uj gives %s",
                         code ? strerror(code) : "0");
    answer->event = (struct perfrig_event){
        .size = sizeof(answer->event),
        .kind = PERFRIG_EVENT_POLLED,
        .flags = MACHINE_WIDE_FLAGS,
        .domain = request->scope == SCOPE_PACKAGE ? PERFRIG_DOMAIN_SOCKET : PERFRIG_DOMAIN_MACHINE,
        .unit = "Joules",
        .how = "through " ZONES,
        .scale = zone.step / 1e6,
        .max_rate = MOST_WATTS * 1e6 / zone.step,
        .width = 32,
    };
    answer->source =
        (struct perfrig_source){.size = sizeof(answer->source),
                                .cookie = COOKIE_POWERCAP | (uint64_t)(request->msr - msrs)};
    return NULL;
}

struct perfrig_error *powercap_open(void *self, const struct perfrig_place *place, void **counter)
{
    const struct perfrig_host *host = self;
    struct zone zone = {.cookie = place->cookie};

    TRY(find_zone(host, &msrs[(uint32_t)place->cookie], place->socket, &zone));
    if (zone.step == 0)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL,
                           "powercap has no zone for it on socket %d", place->socket);
    TRY_ALLOC(host, *counter = malloc(sizeof(zone)));
    memcpy(*counter, &zone, sizeof(zone));
    return NULL;
}

struct perfrig_error *powercap_read(void *self, void *counter, uint64_t *value)
{
    const struct perfrig_host *host = self;
    const struct zone *zone = counter;
    int code = read_zone(zone, value);

    if (!code)
        return NULL;
    return host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot read %s: %s", zone->energy,
                       strerror(code));
}
