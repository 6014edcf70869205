#include "sharing.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "common/profile/text.h"
#include "lib/human.h"

#define LINE_BYTES 64
#define ACCESSOR_LIMIT (1 << 20)
#define ACCESSORS_SHOWN 12
#define SNOOP_HITM ((uint64_t)PERF_MEM_SNOOP_HITM << PERF_MEM_SNOOP_SHIFT)
#define SNOOP_PEER (UINT64_C(2) << PERF_MEM_SNOOPX_SHIFT) /* Arm's word for it */
#define PHYSICAL UINT32_MAX                               /* in place of a pid */

struct tally {
    uint64_t reads, writes;
    uint64_t transfers; /* accesses that found the line modified in another core's cache */
};

struct line {
    struct pair_key key; /* workload and pid; address */
    uint64_t address;    /* as a thread saw it */
    struct tally tally;
    int32_t first_tid;
    bool has_other_threads;
};

/* One function of one thread, at one offset. */
struct accessor {
    struct pair_key key;
    const struct line *line; /* set for sorting, once the lines have stopped moving */
    const struct perfrig_symbol *symbol;
    const char *comm;
    struct tally tally;
};

static size_t line_of(const struct accessor *accessor)
{
    return accessor->key.a / LINE_BYTES;
}

static unsigned offset_of(const struct accessor *accessor)
{
    return accessor->key.a % LINE_BYTES;
}

static int32_t tid_of(const struct accessor *accessor)
{
    return (int32_t)(accessor->key.b >> 32);
}

void sharing_init(struct sharing *sharing)
{
    *sharing =
        (struct sharing){PAIR_MAP_OF(struct line), PAIR_MAP_OF(struct accessor), .left_out = 0};
}

void sharing_free(struct sharing *sharing)
{
    pair_map_free(&sharing->lines);
    pair_map_free(&sharing->accessors);
    names_free(&sharing->workloads);
}

static void add_to_tally(struct tally *tally, uint64_t source)
{
    tally->reads += !!(source & PERF_MEM_OP_LOAD);
    tally->writes += !!(source & PERF_MEM_OP_STORE);
    tally->transfers += !!(source & (SNOOP_HITM | SNOOP_PEER));
}

static void *find_or_add(bool is_full, struct pair_map *map, uint64_t a, uint64_t b)
{
    return is_full ? pair_map_find(map, a, b) : pair_map_get(map, a, b);
}

/* Processes that share memory see it at different addresses, but at one physical address. */
bool sharing_add(struct sharing *sharing, const struct perfrig_host *host, const char *workload,
                 const struct perfrig_sample *sample, const struct perfrig_frame *leaf)
{
    const uint64_t fields = PERFRIG_FIELD_ADDR | PERFRIG_FIELD_DATA_SRC | PERFRIG_FIELD_TID;
    bool is_physical = (sample->fields & PERFRIG_FIELD_PHYS_ADDR) && sample->phys_addr;
    uint32_t space = is_physical ? PHYSICAL : sample->addr > INT64_MAX ? 0 : (uint32_t)sample->pid;
    uint64_t number = (is_physical ? sample->phys_addr : sample->addr) / LINE_BYTES;

    if ((sample->fields & fields) != fields || !sample->addr ||
        !(sample->data_src & (PERF_MEM_OP_LOAD | PERF_MEM_OP_STORE)))
        return true;

    bool is_full = sharing->accessors.count >= ACCESSOR_LIMIT;
    uint64_t owner = (uint64_t)names_add(&sharing->workloads, workload ?: "") << 32 | space;
    struct line *line = find_or_add(is_full, &sharing->lines, owner, number);
    struct accessor *accessor =
        line ? find_or_add(is_full, &sharing->accessors,
                           pair_map_index(&sharing->lines, line) * LINE_BYTES +
                               sample->addr % LINE_BYTES,
                           (uint64_t)sample->tid << 32 | leaf->symbol->index)
             : NULL;
    if (!accessor)
        return is_full && ++sharing->left_out;
    if (!line->address) {
        line->address = sample->addr - sample->addr % LINE_BYTES;
        line->first_tid = sample->tid;
    }
    line->has_other_threads |= sample->tid != line->first_tid;
    accessor->symbol = leaf->symbol;
    accessor->comm = host->symbols->comm(host, sample);
    add_to_tally(&line->tally, sample->data_src);
    add_to_tally(&accessor->tally, sample->data_src);
    return !sharing->workloads.failed;
}

static bool is_contended(const struct line *line)
{
    return line->tally.transfers || (line->has_other_threads && line->tally.writes);
}

static int compare_tallies(const struct tally *a, const struct tally *b)
{
    return compare_numbers(b->transfers, a->transfers)
               ?: compare_numbers(b->reads + b->writes, a->reads + a->writes);
}

static int by_line_and_use(const void *left, const void *right)
{
    const struct accessor *a = left, *b = right;

    return compare_tallies(&a->line->tally, &b->line->tally)
               ?: compare_numbers(line_of(a), line_of(b))
                  ?: compare_tallies(&a->tally, &b->tally)
                     ?: compare_numbers(a->key.a, b->key.a) ?: compare_numbers(a->key.b, b->key.b);
}

/* Samples tell where an access starts, but not how long it is. */
static const char *describe_sharing(const struct accessor *first, const struct accessor *end)
{
    const struct accessor *at_offset[LINE_BYTES] = {0};
    bool is_shared[LINE_BYTES] = {0}, is_written[LINE_BYTES] = {0};

    if (!first->line->has_other_threads)
        return "no other thread was sampled on it";
    for (const struct accessor *each = first; each < end; each++) {
        unsigned offset = offset_of(each);

        is_shared[offset] |= at_offset[offset] && tid_of(at_offset[offset]) != tid_of(each);
        is_written[offset] |= each->tally.writes || !each->line->tally.writes;
        at_offset[offset] = each;
        if (is_shared[offset] && is_written[offset])
            return "true sharing: threads use the same offset";
    }
    return "false sharing: no offset that is written is another thread's too";
}

static void add_tally(struct grid *grid, unsigned style, const struct tally *tally)
{
    grid_cell(grid, style | STYLE_RIGHT, human_count(tally->transfers).text);
    grid_cell(grid, style | STYLE_RIGHT, human_count(tally->reads).text);
    grid_cell(grid, style | STYLE_RIGHT, human_count(tally->writes).text);
}

static void add_line(struct grid *grid, const struct sharing *sharing, const struct accessor *first,
                     const struct accessor *end)
{
    const struct line *line = first->line;
    LOCAL_BUFFER(cell);

    grid_printf(grid, STYLE_BOLD, "0x%" PRIx64, line->address);
    add_tally(grid, STYLE_BOLD, &line->tally);
    grid_cell(grid, STYLE_PLAIN,
              sharing->workloads.count > 1 ? names_at(&sharing->workloads, line->key.a >> 32) : "");
    grid_cell(grid, STYLE_CAUTION | STYLE_SHRINK, describe_sharing(first, end));
    grid_end_row(grid);
    for (const struct accessor *each = first; each < end; each++) {
        if (each - first == ACCESSORS_SHOWN) {
            grid_printf(grid, STYLE_DIM, "  and %s more", human_count((uint64_t)(end - each)).text);
            grid_end_row(grid);
            break;
        }
        grid_printf(grid, STYLE_PLAIN, "  +0x%02x", offset_of(each));
        add_tally(grid, STYLE_PLAIN, &each->tally);
        grid_printf(grid, STYLE_PLAIN, "%s%s%d", each->comm ?: "", each->comm ? " " : "",
                    tid_of(each));
        profile_add_place(&cell, each->symbol, 0);
        grid_take(grid, STYLE_SHRINK, &cell);
        grid_end_row(grid);
    }
}

static void draw_lines(const struct sharing *sharing, const struct perfrig_output_info *output,
                       uint64_t limit, const struct buffer *list, struct buffer *text)
{
    static const char *const headings[] = {"line, offset", "transfers", "reads",
                                           "writes",       "thread",    "function"};
    const struct accessor *first = (const void *)list->data;
    const struct accessor *last = first + list->length / sizeof(*first);
    uint64_t lines = 0;
    LOCAL_GRID(grid);

    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        grid_heading(&grid, i >= 1 && i <= 3 ? STYLE_RIGHT : STYLE_PLAIN, headings[i]);
    grid_end_row(&grid);
    for (const struct accessor *end = first; first < last; first = end) {
        while (end < last && end->line == first->line)
            end++;
        if (++lines <= limit || !limit)
            add_line(&grid, sharing, first, end);
    }
    buffer_puts(text, "Contended cache lines\n");
    grid_draw(&grid, output, 2, text);
    if (limit && lines > limit)
        buffer_printf(text, "  and %s more (limit=0 shows all)\n", human_count(lines - limit).text);
    style_add(text, output, STYLE_DIM,
              "figures are samples; a transfer found the line modified in another core's cache");
    buffer_puts(text, "\n\n");
}

void sharing_draw(const struct sharing *sharing, const struct perfrig_output_info *output,
                  uint64_t limit, struct buffer *text)
{
    LOCAL_BUFFER(list);

    for (size_t i = 0; i < sharing->accessors.count; i++) {
        struct accessor accessor = *(struct accessor *)pair_map_at(&sharing->accessors, i);

        accessor.line = pair_map_at(&sharing->lines, line_of(&accessor));
        if (is_contended(accessor.line))
            buffer_append(&list, &accessor, sizeof(accessor));
    }
    if (!(text->failed |= list.failed) && list.length) {
        qsort(list.data, list.length / sizeof(struct accessor), sizeof(struct accessor),
              by_line_and_use);
        draw_lines(sharing, output, limit, &list, text);
    }
    if (sharing->left_out)
        buffer_printf(
            text, "%s samples were not searched for contention: there were too many addresses\n",
            human_count(sharing->left_out).text);
}
