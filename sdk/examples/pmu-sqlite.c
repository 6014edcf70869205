/*
 * A polled backend that wraps a library: it asks an SQLite database how much work has been done.
 *
 *     [pmu orders]
 *     type = sqlite
 *     database = shop.db
 *     query = SELECT count(*) FROM orders
 *
 * orders/change/ is then how much the answer grew during a run, and orders/level/ the last answer.
 *
 *     cc -shared -fPIC pmu-sqlite.c -o pmu-sqlite.so $(pkg-config --cflags perfrig) -lsqlite3
 */
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include <perfrig/pmu.h>

#define BUSY_TIMEOUT_MS 1000

struct counter {
    sqlite3 *database;
    sqlite3_stmt *query;
};

static const struct perfrig_option options[] = {
    {"database", "the database's file, which is only read", NULL, NULL,
     PERFRIG_OPTION_TEXT | PERFRIG_OPTION_REQUIRED, 0},
    {"query", "a statement that gives one integer", NULL, NULL,
     PERFRIG_OPTION_TEXT | PERFRIG_OPTION_REQUIRED, 0},
    {0},
};

/* Each counter has its own connection, so the instance is just the host. */
static struct perfrig_error *sqlite_open(const struct perfrig_host *host, void **self)
{
    *self = (void *)host;
    return NULL;
}

static struct perfrig_error *sqlite_list(void *self, perfrig_listing_fn visit, void *context)
{
    static const char *const events[][2] = {
        {"change", "how much the query's answer grew"},
        {"level", "the query's last answer"},
    };
    const struct perfrig_host *host = self;
    struct perfrig_error *error = NULL;

    for (size_t i = 0; i < sizeof(events) / sizeof(events[0]) && !error; i++) {
        char *spec = sqlite3_mprintf("%s/%s/", host->instance, events[i][0]);
        struct perfrig_listing listing = {
            .size = sizeof(listing), .spec = spec, .description = events[i][1]};

        error = spec ? visit(context, &listing) : host->no_memory(host);
        sqlite3_free(spec);
    }
    return error;
}

static struct perfrig_error *sqlite_resolve(void *self, const struct perfrig_spec *spec,
                                            struct perfrig_resolution *resolution)
{
    const struct perfrig_host *host = self;
    const struct perfrig_source source = {.size = sizeof(source)};
    struct perfrig_event event = {
        .size = sizeof(event),
        .kind = PERFRIG_EVENT_POLLED,
        .domain = PERFRIG_DOMAIN_MACHINE,
        .how = "by a query through libsqlite3",
    };

    if (!spec->pmu)
        return NULL;
    if (!strcmp(spec->body, "level"))
        event.flags = PERFRIG_EVENT_GAUGE;
    else if (strcmp(spec->body, "change") != 0)
        return host->error(host, PERFRIG_BAD_INPUT, "its events are 'change' and 'level'",
                           "%s has no event '%s'", host->instance, spec->body);

    struct perfrig_error *error = host->resolve->set_event(resolution, &event);
    return error ? error : host->resolve->add_source(resolution, &source);
}

static struct perfrig_error *library_error(const struct perfrig_host *host, sqlite3 *database)
{
    if (sqlite3_errcode(database) == SQLITE_NOMEM)
        return host->no_memory(host);
    return host->error(host, PERFRIG_UNAVAILABLE, NULL, "%s: %s", host->option(host, "database"),
                       sqlite3_errmsg(database));
}

static void sqlite_close_counter(void *self, void *opened)
{
    struct counter *counter = opened;

    (void)self;
    sqlite3_finalize(counter->query);
    sqlite3_close(counter->database);
    free(counter);
}

static struct perfrig_error *sqlite_open_counter(void *self, const struct perfrig_place *place,
                                                 void **opened)
{
    const struct perfrig_host *host = self;
    struct counter *counter = calloc(1, sizeof(*counter));

    (void)place;
    if (!counter)
        return host->no_memory(host);
    if (sqlite3_open_v2(host->option(host, "database"), &counter->database, SQLITE_OPEN_READONLY,
                        NULL) ||
        sqlite3_busy_timeout(counter->database, BUSY_TIMEOUT_MS) ||
        sqlite3_prepare_v2(counter->database, host->option(host, "query"), -1, &counter->query,
                           NULL)) {
        struct perfrig_error *error = library_error(host, counter->database);

        sqlite_close_counter(self, counter);
        return error;
    }
    *opened = counter;
    return NULL;
}

/* The library would give 0 for a NULL or a text, and that would pass for a count. */
static struct perfrig_error *sqlite_read_counter(void *self, void *opened, uint64_t *value)
{
    const struct perfrig_host *host = self;
    struct counter *counter = opened;
    struct perfrig_error *error = NULL;
    int step = sqlite3_step(counter->query);
    int has_integer = step == SQLITE_ROW && sqlite3_column_count(counter->query) == 1 &&
                      sqlite3_column_type(counter->query, 0) == SQLITE_INTEGER;

    if (has_integer) {
        *value = (uint64_t)sqlite3_column_int64(counter->query, 0);
        step = sqlite3_step(counter->query);
    }
    if (step != SQLITE_ROW && step != SQLITE_DONE)
        error = library_error(host, counter->database);
    else if (!has_integer || step != SQLITE_DONE)
        error = host->error(host, PERFRIG_BAD_INPUT, NULL, "the query did not give one integer");
    sqlite3_reset(counter->query);
    return error;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_pmu pmu = {
        .size = sizeof(pmu),
        .list = sqlite_list,
        .resolve = sqlite_resolve,
        .open_counter = sqlite_open_counter,
        .read_counter = sqlite_read_counter,
        .close_counter = sqlite_close_counter,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_PMU),
        .name = "sqlite",
        .version = "1.0.0",
        .description = "the answer to a query of an SQLite database",
        .options = options,
        .open = sqlite_open,
        .pmu = &pmu,
    };

    return &plugin;
}
