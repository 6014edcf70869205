#include "replay/merge/spreads.h"

#include <math.h>
#include <string.h>

#include "lib/map.h"

/* One measure, for each rank or host. */
struct column {
    const char *name;
    const char *unit;
    bool adds_up;
    struct rank_total {
        double total;
        size_t rounds;
        size_t last_round;
    } * totals;
};

struct table {
    struct merge *merge;
    struct metrics *metrics;
    bool is_of_hosts;
    size_t round; /* from 1 */
    size_t row, row_count;
    const char **row_names;
    struct map by_name;
    VEC(struct column *) columns;
};

static void table_free(struct table *table)
{
    map_free(&table->by_name);
}

static struct perfrig_error *enter(struct table *table, struct column like, double value)
{
    struct arena *arena = table->merge->arena;

    TRY_ALLOC(like.name);
    if (isnan(value))
        return NULL;

    void **slot = map_slot(&table->by_name, like.name, strlen(like.name));
    TRY_ALLOC(slot);
    if (!*slot)
        TRY_ALLOC((like.totals = ARENA_ARRAY(arena, struct rank_total, table->row_count)) &&
                  (*slot = arena_copy(arena, &like, sizeof(like))) &&
                  VEC_PUSH(arena, &table->columns, *slot));

    struct rank_total *own = &((struct column *)*slot)->totals[table->row];
    if (own->last_round != table->round)
        *own = (struct rank_total){own->total + value, own->rounds + 1, table->round};
    return NULL;
}

/* Where the whole has no value, ranks may have measured different things. */
static bool has_sum(const struct perfrig_run *whole, const struct perfrig_count *count)
{
    for (size_t i = 0; i < whole->count_count; i++)
        if (!whole->counts[i]->reason && !strcmp(whole->counts[i]->name, count->name))
            return true;
    return false;
}

static struct perfrig_error *enter_run(struct table *table, const struct perfrig_run *run,
                                       const struct perfrig_run *whole)
{
    FOR_EACH_RUN_MEASURE (at)
        if (!run_measure_reason(at, whole))
            TRY(enter(table, (struct column){at->name, at->unit, at->is_additive, NULL},
                      run_measure_value(at, run)));
    for (size_t i = 0; i < run->count_count; i++) {
        const struct perfrig_count *count = run->counts[i];
        bool is_level = count->flags & PERFRIG_COUNT_GAUGE;

        if (!strcmp(count->scope, "total") && (is_level || has_sum(whole, count)) &&
            (table->is_of_hosts || !(count->flags & PERFRIG_COUNT_MACHINE_WIDE)))
            TRY(enter(table, (struct column){count->name, count->unit, !is_level, NULL},
                      count->value));
    }
    for (size_t i = 0; i < run->metric_count; i++)
        if (!strcmp(run->metrics[i]->scope, "total"))
            TRY(enter(table,
                      (struct column){run->metrics[i]->name, run->metrics[i]->unit, false, NULL},
                      run->metrics[i]->value));
    for (size_t i = 0; i < run->region_count; i++) {
        const char *name =
            arena_printf(table->merge->arena, "time in region:%s", run->regions[i]->name);

        TRY(enter(table, (struct column){name, "ns", true, NULL},
                  (double)run->regions[i]->wall_ns));
    }
    return NULL;
}

/* A rank is summed too, alone, so that its metrics are those of the job at hand. */
static struct perfrig_error *enter_round(struct table *table, const struct round *round)
{
    const struct perfrig_run *const *runs = round->runs.items;

    table->round++;
    table->row = 0;
    for (size_t i = 0, count; i < round->runs.count; i += count, table->row++) {
        const char **name = &table->row_names[table->row];
        struct perfrig_run *part;

        count = table->is_of_hosts ? runs_on_first_host(runs + i, round->runs.count - i) : 1;
        if (!*name)
            TRY_ALLOC(*name = table->is_of_hosts
                                  ? runs[i]->hostname
                                  : arena_printf(table->merge->arena, "%d", runs[i]->rank));
        TRY(merge_sum(table->merge, table->metrics,
                      &(struct sum_request){runs + i, count, count, false}, &part));
        TRY(enter_run(table, part, round->sum));
    }
    return NULL;
}

static struct perfrig_spread spread_of(const struct table *table, const struct column *column)
{
    struct perfrig_spread spread = {column->name, column->unit,
                                    .over = table->is_of_hosts ? "host" : "rank"};

    for (size_t row = 0; row < table->row_count; row++) {
        const struct rank_total *own = &column->totals[row];

        if (!own->rounds)
            continue;

        double value = own->total / (double)own->rounds;
        if (!spread.n || value < spread.min) {
            spread.min = value;
            spread.min_at = table->row_names[row];
        }
        if (!spread.n || value > spread.max) {
            spread.max = value;
            spread.max_at = table->row_names[row];
        }
        spread.sum += value;
        spread.n++;
    }
    if (spread.min < spread.max)
        spread.imbalance = spread.min < 0 ? NAN : spread.max / (spread.sum / (double)spread.n) - 1;
    if (!column->adds_up)
        spread.sum = NAN;
    return spread;
}

struct perfrig_error *merge_spreads(struct merge *merge, struct metrics *metrics,
                                    const round_list *rounds, struct perfrig_workload *workload)
{
    VEC(const struct perfrig_spread *) spreads = {0};

    for (int of_hosts = 0; of_hosts <= 1; of_hosts++) {
        CLEANUP(table_free)
        struct table table = {merge, metrics, of_hosts, .row_count = merge->files.count};

        TRY_ALLOC(table.row_names = ARENA_ARRAY(merge->arena, const char *, table.row_count));
        VEC_FOREACH (round, rounds)
            if (!((*round)->sum->flags & (PERFRIG_RUN_FAILED | PERFRIG_RUN_INTERRUPTED)))
                TRY(enter_round(&table, *round));
        VEC_FOREACH (column, &table.columns) {
            struct perfrig_spread *spread = ARENA_NEW(merge->arena, struct perfrig_spread);

            TRY_ALLOC(spread && VEC_PUSH(merge->arena, &spreads, spread));
            *spread = spread_of(&table, *column);
        }
    }
    workload->spreads = spreads.items;
    workload->spread_count = spreads.count;
    return NULL;
}
