/* Which accesses were slow, and where their data came from. */
#include <linux/perf_event.h>
#include <stdio.h>

#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/try.h"
#include "tables.h"

#define SMALLEST_PAGE 4096

static const struct perfrig_option options[] = {
    {.name = "limit",
     .help = "the most rows in a table; 0 for all",
     .fallback = "20",
     .type = PERFRIG_OPTION_INTEGER},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

struct source {
    struct pair_key key;
    size_t level; /* as from keep_words: 0 if the hardware did not say */
    size_t tlb;
};

struct access {
    const struct profile_series *series;
    uint64_t measures[HISTOGRAMS_OF_GROUP]; /* 0 where unknown */
};

static struct perfrig_error *memory_open(const struct perfrig_host *host, void **self)
{
    TRY(profile_sink_open(host, (struct profile_settings){0}, sizeof(struct memory), self));

    struct memory *memory = *self;
    memory->groups = PAIR_MAP_OF(struct group);
    memory->sources = PAIR_MAP_OF(struct source);
    sharing_init(&memory->sharing);
    return NULL;
}

static void memory_close(void *self)
{
    struct memory *memory = self;

    pair_map_free(&memory->groups);
    pair_map_free(&memory->sources);
    histograms_free(&memory->histograms);
    names_free(&memory->words);
    sharing_free(&memory->sharing);
    profile_sink_close(memory);
}

/* The index, plus 1, of the two joined by a space; 0 if both are empty. */
static size_t keep_words(struct names *words, const char *first, const char *second)
{
    char joined[sizeof(struct perfrig_data_source)];

    snprintf(joined, sizeof(joined), "%s%s%s", first, *first && *second ? " " : "", second);
    return *joined ? names_add(words, joined) + 1 : 0;
}

static const struct source *describe_source(struct memory *memory, uint64_t data_src)
{
    const struct perfrig_host *host = memory->profile.host;
    struct source *source = pair_map_find(&memory->sources, data_src, 0);
    struct perfrig_data_source words;

    if (source || !(source = pair_map_add(&memory->sources, data_src, 0)))
        return source;
    host->records->describe_data_source(host, data_src, &words, sizeof(words));
    source->level = keep_words(&memory->words, words.level, words.result);
    source->tlb = keep_words(&memory->words, words.tlb, "");
    return memory->words.failed ? NULL : source;
}

static bool add_to_group(struct memory *memory, const struct access *access, enum grouping grouping,
                         const struct perfrig_symbol *symbol, int32_t pid, uint64_t value)
{
    uint64_t table = (uint64_t)access->series->index * GROUPINGS + grouping;
    struct group *group = pair_map_get(
        &memory->groups, table << 32 | (symbol ? symbol->index : (uint32_t)pid), value);

    if (!group)
        return false;
    *group = (struct group){group->key,     symbol, value,    group->samples + 1,
                            access->series, pid,    grouping, false};
    for (size_t i = 0; i < (grouping < TRAITS ? PROFILE_LATENCY_KINDS : HISTOGRAMS_OF_GROUP); i++)
        if (access->measures[i] &&
            !histograms_add(&memory->histograms, histogram_owner(memory, group, i),
                            access->measures[i]))
            return false;
    return true;
}

static bool add_pages(struct memory *memory, const struct access *access,
                      const struct perfrig_sample *sample)
{
    uint64_t size = access->measures[PROFILE_LATENCY_KINDS + BY_PAGE_SIZE];
    bool has_data = (sample->fields & PERFRIG_FIELD_ADDR) && sample->addr;
    bool has_physical = (sample->fields & PERFRIG_FIELD_PHYS_ADDR) && sample->phys_addr;
    /* The upper half is the kernel's, and the same in every process. */
    int32_t pid =
        (sample->fields & PERFRIG_FIELD_TID) && sample->addr <= INT64_MAX ? sample->pid : -1;

    size = size ? size : SMALLEST_PAGE;
    return (!has_data || add_to_group(memory, access, BY_DATA_PAGE, NULL, pid,
                                      sample->addr - sample->addr % size)) &&
           (!has_physical || add_to_group(memory, access, BY_PHYSICAL_PAGE, NULL, -1,
                                          sample->phys_addr - sample->phys_addr % size));
}

static bool add_access(struct memory *memory, const struct profile_series *series,
                       const struct perfrig_sample *sample, const struct perfrig_frame *leaf)
{
    struct access access = {.series = series};
    uint64_t *traits = access.measures + PROFILE_LATENCY_KINDS;

    profile_latencies(sample, access.measures);
    if (sample->fields & PERFRIG_FIELD_DATA_SRC) {
        const struct source *source = describe_source(memory, sample->data_src);

        if (!source)
            return false;
        traits[BY_LEVEL] = source->level;
        traits[BY_TLB] = source->tlb;
    }
    if (sample->fields & PERFRIG_FIELD_DATA_PAGE_SIZE)
        traits[BY_PAGE_SIZE] = sample->data_page_size;
    for (enum grouping trait = 0; trait < TRAITS; trait++)
        if (!add_to_group(memory, &access, trait, NULL, -1, traits[trait]))
            return false;
    return add_to_group(memory, &access, BY_FUNCTION, leaf->symbol, -1,
                        leaf->symbol->name ? 0 : leaf->dso_address) &&
           add_pages(memory, &access, sample) &&
           sharing_add(&memory->sharing, memory->profile.host, series->workload, sample, leaf);
}

/* AMD's IBS samples every kind of operation, and most are neither a load nor a store. */
static bool is_no_access(const struct perfrig_sample *sample)
{
    return (sample->fields & PERFRIG_FIELD_DATA_SRC) && (sample->data_src & PERF_MEM_OP_NA) &&
           !((sample->fields & PERFRIG_FIELD_ADDR) && sample->addr) &&
           !((sample->fields & PERFRIG_FIELD_PHYS_ADDR) && sample->phys_addr);
}

static struct perfrig_error *memory_samples(void *self, const struct perfrig_sample *const *samples,
                                            size_t count)
{
    const uint64_t memory_fields = PERFRIG_FIELD_ADDR | PERFRIG_FIELD_PHYS_ADDR |
                                   PERFRIG_FIELD_WEIGHT | PERFRIG_FIELD_WEIGHT_STRUCT |
                                   PERFRIG_FIELD_DATA_SRC | PERFRIG_FIELD_DATA_PAGE_SIZE;
    struct memory *memory = self;
    struct profile_series *series;
    struct perfrig_frame leaf;

    for (size_t i = 0; i < count; i++) {
        if (!(samples[i]->fields & memory_fields) || is_no_access(samples[i]))
            continue;
        TRY(profile_add_one(&memory->profile, samples[i], &series, &leaf));
        TRY_ALLOC(memory->profile.host, !series || add_access(memory, series, samples[i], &leaf));
    }
    return NULL;
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .needs = profile_sink_needs,
    .begin = profile_sink_begin,
    .begin_run = profile_sink_begin_run,
    .samples = memory_samples,
    .end_run = profile_sink_end_run,
    .end = memory_end,
};

PLUGIN_ENTRY(SINK, .name = "memory",
             .description = "latency and source of memory accesses, and contended cache lines",
             .options = options, .open = memory_open, .close = memory_close, .sink = &sink)
