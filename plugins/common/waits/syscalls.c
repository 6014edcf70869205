/* System calls, by name and by thread. */
#include "common/waits/report.h"
#include "lib/human.h"

/* Latencies keep this many leading bits, so that they are within 1 % and memory is bounded. */
#define LATENCY_BITS 7
#define ERRORS_NAMED 3

struct number {
    struct pair_key key;
    size_t number;
};

static uint64_t rounded(uint64_t ns)
{
    int shift = ns >> LATENCY_BITS ? 64 - LATENCY_BITS - __builtin_clzll(ns) : 0;

    return ns >> shift << shift | UINT64_C(1) << shift >> 1;
}

static bool add_to_sum(struct call_sums *calls, uint64_t id, bool is_thread, const char *name,
                       const struct perfrig_call *call)
{
    struct call_sum *sum = pair_map_get(&calls->sums, id, is_thread);

    if (!sum)
        return false;

    size_t index = pair_map_index(&calls->sums, sum);
    sum->name = name;
    sum->calls++;
    sum->errors += call->error != 0;
    sum->total_ns += call->duration_ns;
    sum->longest_ns = MAX(sum->longest_ns, call->duration_ns);
    sum->result_sum += call->error ? 0 : (uint64_t)call->result;
    return (!call->is_timed ||
            histograms_add(&calls->latencies, index, rounded(call->duration_ns))) &&
           (!call->error || histograms_add(&calls->errors, index, call->error));
}

bool call_sums_add(struct call_sums *calls, const struct perfrig_sample *sample, const char *comm)
{
    const struct perfrig_call *call = sample->call;
    struct number *known = pair_map_find(&calls->numbers, (uintptr_t)call->name, 0);

    calls->sums.entry_size = sizeof(struct call_sum);
    calls->numbers.entry_size = sizeof(*known);
    if (!known && (known = pair_map_add(&calls->numbers, (uintptr_t)call->name, 0)))
        known->number = names_add(&calls->names, call->name);
    return known && known->number != NO_NAME &&
           add_to_sum(calls, known->number, false, names_at(&calls->names, known->number), call) &&
           add_to_sum(calls, (uint32_t)sample->tid, true, comm ?: "[unknown]", call);
}

void call_sums_free(struct call_sums *calls)
{
    pair_map_free(&calls->sums);
    pair_map_free(&calls->numbers);
    histograms_free(&calls->latencies);
    histograms_free(&calls->errors);
    names_free(&calls->names);
}

static int longest_first(const void *left, const void *right)
{
    const struct call_sum *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name) ?: compare_numbers(a->key.a, b->key.a);
}

const struct call_sum **call_sums_sorted(const struct call_sums *calls)
{
    return pair_map_sorted(&calls->sums, longest_first);
}

static void add_errors(struct buffer *text, struct histogram errors)
{
    /* The kernel's own, for a call that a signal has interrupted. */
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                           "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    const struct bin *last = NULL;

    for (size_t shown = 0; shown < MIN(errors.bin_count, ERRORS_NAMED); shown++) {
        const struct bin *next = NULL;
        uint64_t most = 0;

        for (size_t i = 0; i < errors.bin_count; i++) {
            const struct bin *bin = errors.bins[i];

            if (bin->count > most &&
                (!last || bin->count < last->count ||
                 (bin->count == last->count && bin_value(bin) > bin_value(last)))) {
                next = bin;
                most = bin->count;
            }
        }
        if (!(last = next))
            break;

        uint64_t code = bin_value(last);
        const char *name =
            code - 512 < ARRAY_LENGTH(restarts) ? restarts[code - 512] : strerrorname_np((int)code);
        buffer_printf(text, "%s%s %s", shown ? ", " : "", name ?: human_count(code).text,
                      human_count(last->count).text);
    }
    buffer_puts(text, errors.bin_count > ERRORS_NAMED ? ", ..." : "");
}

/* The longest is known exactly. */
static uint64_t percentile(const struct histogram *latencies, unsigned percent, uint64_t longest_ns)
{
    uint64_t ns = histogram_percentile(latencies, percent);

    return ns == rounded(longest_ns) ? longest_ns : ns;
}

static void add_row(struct grid *grid, const struct call_sums *calls, const struct call_sum *sum)
{
    size_t index = pair_map_index(&calls->sums, sum);
    struct histogram latencies = histograms_read(&calls->latencies, index);
    const char *bound = calls->lost ? ">=" : "";
    LOCAL_BUFFER(text);

    grid_printf(grid, STYLE_BOLD | STYLE_RIGHT, "%s%s", bound,
                human_duration((double)sum->total_ns).text);
    grid_printf(grid, STYLE_RIGHT, "%s%s", bound, human_count(sum->calls).text);
    grid_printf(grid, STYLE_RIGHT, "%s%s", bound, human_count(sum->errors).text);
    for (unsigned percent = 50; percent < 100; percent += 49)
        grid_cell(
            grid, STYLE_RIGHT,
            latencies.count && !calls->lost
                ? human_duration((double)percentile(&latencies, percent, sum->longest_ns)).text
                : "");
    grid_cell(grid, STYLE_RIGHT,
              latencies.count && !calls->lost ? human_duration((double)sum->longest_ns).text : "");
    grid_printf(grid, STYLE_SHRINK, sum->key.b ? "%s %d" : "%s", sum->name, (int)sum->key.a);
    add_errors(&text, histograms_read(&calls->errors, index));
    grid_take(grid, STYLE_DIM | STYLE_SHRINK, &text);
    grid_end_row(grid);
}

void draw_syscalls(struct page *page, struct call_sums *calls, bool by_thread, size_t limit)
{
    static const char *const headings[] = {"time", "calls", "errors", "p50", "p99", "max"};
    AUTO_FREE const struct call_sum **sums = call_sums_sorted(calls);
    size_t count = 0;
    LOCAL_GRID(grid);

    if ((page->text.failed |= !sums || !histograms_sort(&calls->latencies, NULL, NULL) ||
                              !histograms_sort(&calls->errors, NULL, NULL)))
        return;
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        grid_heading(&grid, STYLE_RIGHT, headings[i]);
    grid_heading(&grid, STYLE_PLAIN, by_thread ? "thread" : "system call");
    grid_heading(&grid, STYLE_PLAIN, "which errors");
    grid_end_row(&grid);
    for (size_t i = 0; i < calls->sums.count; i++)
        if (sums[i]->key.b == by_thread && (++count <= limit || !limit))
            add_row(&grid, calls, sums[i]);
    if (limit && count > limit) {
        for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
            grid_cell(&grid, STYLE_PLAIN, "");
        grid_printf(&grid, STYLE_DIM, "and %s more", human_count(count - limit).text);
    }
    page_grid(page, &grid);
}
