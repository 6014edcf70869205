/* Counts from Valgrind's Cachegrind, for machines without a PMU and checks without noise. */
#include <perfrig/pmu.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/entry.h"
#include "common/render/write.h"
#include "common/try.h"
#include "totals.h"

#define BIT(column) (UINT64_C(1) << (column))
#define CACHE_COLUMNS (BIT(CONDITIONAL_BRANCHES) - BIT(FETCH_L1_MISSES))
#define BRANCH_COLUMNS (BIT(COLUMN_COUNT) - BIT(CONDITIONAL_BRANCHES))
#define NO_VALGRIND "Valgrind is not installed"

/* An event's cookie is the set of columns that it adds up. */
static const struct {
    const char *spec;
    const char *description;
    uint64_t columns;
} events[] = {
    {"sim/instructions/", "instructions in user mode", BIT(FETCHES)},
    {"sim/branches/", "conditional and indirect branches",
     BIT(CONDITIONAL_BRANCHES) | BIT(INDIRECT_BRANCHES)},
    {"sim/branch-misses/", "branches that a simple predictor gets wrong",
     BIT(CONDITIONAL_MISSES) | BIT(INDIRECT_MISSES)},
    {"sim/cache-references/", "accesses to a simulated 8 MiB last-level cache",
     BIT(FETCH_L1_MISSES) | BIT(READ_L1_MISSES) | BIT(WRITE_L1_MISSES)},
    {"sim/cache-misses/", "misses in that cache",
     BIT(FETCH_LAST_MISSES) | BIT(READ_LAST_MISSES) | BIT(WRITE_LAST_MISSES)},
    {"sim/L1-dcache-loads/", "reads of data", BIT(READS)},
    {"sim/L1-dcache-load-misses/", "reads that miss a simulated 32 KiB cache", BIT(READ_L1_MISSES)},
    {"sim/L1-dcache-stores/", "writes of data", BIT(WRITES)},
    {"sim/L1-dcache-store-misses/", "writes that miss that cache", BIT(WRITE_L1_MISSES)},
    {"sim/L1-icache-load-misses/", "fetches that miss a simulated 32 KiB cache",
     BIT(FETCH_L1_MISSES)},
};

static const char *const fixed_arguments[] = {
    "--command-line-only=yes",
    "--trace-children=yes",
    "--vgdb=no",
    "--verbose",
    /* Otherwise Cachegrind also counts instructions that it only ran on speculation. */
    "--vex-guest-chase=no",
    /* By default the caches are the host's, and counts would differ between CI runners. */
    "--I1=32768,8,64",
    "--D1=32768,8,64",
    "--LL=8388608,16,64",
};

static const char *const callgrind_arguments[] = {
    "--dump-before=fork",
    /* These make its files as plain as Cachegrind's. */
    "--compress-strings=no",
    "--compress-pos=no",
    "--separate-recs=1",
};

struct sim {
    const struct perfrig_host *host;
    struct buffer valgrind;
    struct buffer log_option;
    struct buffer counts_option;
    const char **argv;
};

static struct perfrig_error *sim_open(const struct perfrig_host *host, void **self)
{
    struct sim *sim = calloc(1, sizeof(*sim));

    TRY_ALLOC(host, *self = sim);
    sim->host = host;
    return NULL;
}

static void sim_close(void *self)
{
    struct sim *sim = self;

    buffer_free(&sim->valgrind);
    buffer_free(&sim->log_option);
    buffer_free(&sim->counts_option);
    free(sim->argv);
    free(sim);
}

/* On perfrig's own PATH, since the workload may be given another. */
static bool find_valgrind(struct sim *sim)
{
    const char *folder = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

    if (!sim->host->machine->is_live(sim->host))
        return true;
    for (size_t length; *folder; folder += length + (folder[length] == ':')) {
        length = strcspn(folder, ":");
        buffer_clear(&sim->valgrind);
        buffer_printf(&sim->valgrind, "%.*s/valgrind", (int)length, folder);
        if (*folder == '/' && !access(buffer_text(&sim->valgrind), X_OK))
            return true;
    }
    return false;
}

static struct perfrig_error *sim_list(void *self, perfrig_listing_fn visit, void *context)
{
    const char *unavailable = find_valgrind(self) ? NULL : NO_VALGRIND;

    for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
        struct perfrig_listing listing = {.size = sizeof(listing),
                                          .spec = events[i].spec,
                                          .description = events[i].description,
                                          .unavailable = unavailable};

        TRY(visit(context, &listing));
    }
    return NULL;
}

static uint64_t columns_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(events); i++) {
        const char *known = strchr(events[i].spec, '/') + 1;

        if (strlen(name) == strlen(known) - 1 && starts_with(known, name))
            return events[i].columns;
    }
    return 0;
}

static struct perfrig_error *sim_resolve(void *self, const struct perfrig_spec *spec,
                                         struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = ((struct sim *)self)->host;
    struct perfrig_source source = {.size = sizeof(source), .cookie = columns_of(spec->body)};
    struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_WRAPPED,
        .flags = PERFRIG_EVENT_EXACT | PERFRIG_EVENT_NO_SAMPLING | PERFRIG_EVENT_NO_EXCLUDE,
        .how = "simulated by Valgrind's Cachegrind",
    };

    if (!source.cookie)
        return host->error(host, PERFRIG_BAD_INPUT, "`perfrig list events` shows those of sim/",
                           "the simulator has no event '%s'", spec->body);
    if (!find_valgrind(self))
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "install it, for example with `sudo apt-get install valgrind`",
                           NO_VALGRIND " (the package is valgrind)");
    TRY(host->resolve->set_event(resolution, &event));
    return host->resolve->add_source(resolution, &source);
}

/* Valgrind puts the process's id in place of %p, so any other % is doubled. */
static const char *file_option(struct buffer *text, const char *option, const char *folder,
                               const char *prefix)
{
    buffer_clear(text);
    buffer_puts(text, option);
    for (; *folder; folder++)
        buffer_repeat(text, *folder, *folder == '%' ? 2 : 1);
    buffer_printf(text, "/%s%%p", prefix);
    return buffer_text(text);
}

static uint64_t wanted_columns(const struct perfrig_pass *pass)
{
    uint64_t columns = 0;

    for (size_t i = 0; i < pass->cookie_count; i++)
        columns |= pass->cookies[i];
    return columns;
}

/*
 * A child that forks without an exec starts with a copy of its parent's counts, which Cachegrind
 * cannot clear. Such a command is run again by Callgrind, the same simulator but slower, which can.
 */
static struct perfrig_error *sim_wrap(void *self, const struct perfrig_pass *pass,
                                      const char *const **argv)
{
    struct sim *sim = self;
    const char *own[] = {
        pass->is_retry ? "--tool=callgrind" : "--tool=cachegrind",
        wanted_columns(pass) & CACHE_COLUMNS ? "--cache-sim=yes" : "--cache-sim=no",
        wanted_columns(pass) & BRANCH_COLUMNS ? "--branch-sim=yes" : "--branch-sim=no",
        file_option(&sim->log_option, "--log-file=", pass->folder, LOG_PREFIX),
        file_option(&sim->counts_option,
                    pass->is_retry ? "--callgrind-out-file=" : "--cachegrind-out-file=",
                    pass->folder, COUNTS_PREFIX),
    };
    size_t words = 1;

    while (pass->argv[words - 1])
        words++;
    free(sim->argv);
    sim->argv = calloc(ARRAY_LENGTH(own) + ARRAY_LENGTH(fixed_arguments) +
                           ARRAY_LENGTH(callgrind_arguments) + words + 2,
                       sizeof(*sim->argv));
    TRY_ALLOC(sim->host, sim->argv && !sim->valgrind.failed && !sim->log_option.failed &&
                             !sim->counts_option.failed);

    const char **next = sim->argv;
    *next++ = buffer_text(&sim->valgrind);
    next = mempcpy(next, own, sizeof(own));
    next = mempcpy(next, fixed_arguments, sizeof(fixed_arguments));
    if (pass->is_retry)
        next = mempcpy(next, callgrind_arguments, sizeof(callgrind_arguments));
    *next++ = "--";
    memcpy(next, pass->argv, words * sizeof(*next));
    *argv = sim->argv;
    return NULL;
}

static struct perfrig_error *sim_unwrap(void *self, const struct perfrig_pass *pass,
                                        uint64_t *values)
{
    const struct perfrig_host *host = ((struct sim *)self)->host;
    struct valgrind_totals totals;

    TRY(valgrind_totals_read(host, pass, &totals));
    if (!totals.finished || wanted_columns(pass) & ~totals.columns)
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "`valgrind --tool=cachegrind COMMAND` shows why",
                           "Valgrind gave no counts");
    if (totals.finished < totals.processes)
        return host->error(
            host, PERFRIG_UNAVAILABLE, "make the command wait for its children",
            "%zu of %zu processes gave no counts: they were killed, or still running",
            totals.processes - totals.finished, totals.processes);
    if (totals.programs < totals.processes && !totals.parts) {
        if (pass->is_retry || !pass->wants_retry)
            return host->error(host, PERFRIG_UNAVAILABLE, "link the C library dynamically",
                               "the command forks in a way that Valgrind would count twice");
        *pass->wants_retry = 1;
        return NULL;
    }

    for (size_t i = 0; i < pass->cookie_count; i++)
        values[i] = columns_sum(totals.sums, pass->cookies[i]);
    return NULL;
}

static const struct perfrig_pmu pmu = {
    .size = sizeof(pmu),
    .list = sim_list,
    .resolve = sim_resolve,
    .wrap = sim_wrap,
    .unwrap = sim_unwrap,
};

PLUGIN_ENTRY(PMU, .name = "sim",
             .description = "exact, simulated counts from Valgrind's Cachegrind", .open = sim_open,
             .close = sim_close, .pmu = &pmu)
