/* The threads' time as a whole, by wait, and by running function. */
#include "common/profile/text.h"
#include "common/waits/report.h"
#include "lib/human.h"

#define MOST_IDLE_ROWS 2
/* With a limit, smaller rows are left out. */
#define LEAST_SHARE 0.005

uint64_t reason_ns(const struct workload_time *workload, const char *reason)
{
    uint64_t ns = 0;

    for (size_t i = 0; i < workload->waits.count; i++) {
        const struct wait_site *site = pair_map_at(&workload->waits, i);

        ns += site->reason && !site->is_idle && !strcmp(site->reason, reason) ? site->ns : 0;
    }
    return ns;
}

bool waits_for_others(const struct workload_time *workload, const struct wait_site *site)
{
    return site->is_for_others && !site->is_idle && workload->thread_count > 1;
}

static uint64_t all_for_others_ns(const struct workload_time *workload)
{
    uint64_t ns = 0;

    for (size_t i = 0; i < workload->waits.count; i++) {
        const struct wait_site *site = pair_map_at(&workload->waits, i);

        ns += waits_for_others(workload, site) ? site->ns : 0;
    }
    return ns;
}

uint64_t stalled_ns(const struct workload_time *workload)
{
    const struct perfrig_time *time = &workload->time;
    uint64_t all_ns = all_for_others_ns(workload);
    uint64_t active_ns = time->running_ns + time->runnable_ns + time->blocked_ns -
                         MIN(workload->idle_ns + all_ns, time->blocked_ns);

    return MIN(all_ns, workload->span_ns - MIN(active_ns, workload->span_ns));
}

/* The time of those others is counted in its place. */
static uint64_t others_ns(const struct workload_time *workload)
{
    return all_for_others_ns(workload) - stalled_ns(workload);
}

static uint64_t blocked_ns(const struct workload_time *workload)
{
    return workload->time.blocked_ns -
           MIN(workload->idle_ns + others_ns(workload), workload->time.blocked_ns);
}

uint64_t busy_ns(const struct workload_time *workload)
{
    return workload->lacks_time
               ? 0
               : workload->time.running_ns + workload->time.runnable_ns + blocked_ns(workload);
}

static void add_time(struct grid *grid, unsigned style, uint64_t ns, uint64_t whole_ns)
{
    grid_cell(grid, style | STYLE_RIGHT,
              whole_ns ? human_share((double)ns / (double)whole_ns).text : "");
    grid_cell(grid, STYLE_RIGHT, human_duration((double)ns).text);
}

static void add_part(struct grid *grid, uint64_t ns, uint64_t whole_ns, const char *name,
                     struct buffer *detail)
{
    add_time(grid, STYLE_BOLD, ns, whole_ns);
    grid_cell(grid, whole_ns ? STYLE_PLAIN : STYLE_DIM, name);
    grid_take(grid, STYLE_DIM | STYLE_SHRINK, detail);
    grid_end_row(grid);
}

void draw_time_split(struct page *page, const struct workload_time *workload)
{
    uint64_t whole_ns = busy_ns(workload);
    LOCAL_GRID(grid);
    LOCAL_BUFFER(detail);

    if (!whole_ns)
        return;
    grid_heading(&grid, STYLE_RIGHT, "share");
    grid_heading(&grid, STYLE_RIGHT, "time");
    if (workload->thread_count > 1)
        buffer_printf(&detail, "summed over %s%s threads", human_count(workload->thread_count).text,
                      workload->thread_count < 1000 ? "" : " or more");
    grid_heading(&grid, STYLE_PLAIN, detail.length ? buffer_text(&detail) : "state");
    grid_heading(&grid, STYLE_PLAIN, "of which");
    grid_end_row(&grid);
    buffer_clear(&detail);

    /* The kernel also charges a process for its exec and its exit, before and after it is seen. */
    uint64_t user_ns = MIN(workload->user_ns, workload->time.running_ns),
             system_ns = MIN(workload->system_ns, workload->time.running_ns - user_ns);
    if (!workload->lacks_usage)
        buffer_printf(&detail, "user %s, kernel %s", human_duration((double)user_ns).text,
                      human_duration((double)system_ns).text);
    add_part(&grid, workload->time.running_ns, whole_ns, "running", &detail);
    add_part(&grid, workload->time.runnable_ns, whole_ns, "waiting for a CPU", &detail);
    add_part(&grid, blocked_ns(workload), whole_ns, "blocked", &detail);
    if (others_ns(workload))
        add_part(&grid, others_ns(workload), 0, "waiting for the others", &detail);
    if (workload->idle_ns) {
        buffer_printf(&detail, "%s thread%s that hardly ran",
                      human_count(workload->idle_threads).text,
                      workload->idle_threads == 1 ? "" : "s");
        add_part(&grid, workload->idle_ns, 0, "idle", &detail);
    }
    page_grid(page, &grid);
}

static int waits_first(const void *left, const void *right)
{
    const struct wait_site *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(a->is_idle, b->is_idle) ?: compare_numbers(b->ns, a->ns);
}

const struct wait_site **wait_sites_sorted(const struct workload_time *workload)
{
    return pair_map_sorted(&workload->waits, waits_first);
}

static void add_wait_row(struct grid *grid, const struct workload_time *workload,
                         const struct wait_site *site)
{
    bool is_apart = site->is_idle || waits_for_others(workload, site);
    LOCAL_BUFFER(text);

    add_time(grid, STYLE_BOLD, site->ns, is_apart ? 0 : busy_ns(workload));
    grid_cell(grid, STYLE_RIGHT, human_count(site->count).text);
    grid_printf(grid, site->is_idle ? STYLE_DIM : STYLE_PLAIN, "%s%s",
                site->is_idle ? "idle: " : "",
                !site->reason   ? "no CPU"
                : *site->reason ? site->reason
                                : "blocked");
    grid_cell(grid, STYLE_DIM, site->call ?: "");
    grid_printf(grid, STYLE_SHRINK, site->threads > 1 ? "%s +%llu" : "%s", site->thread ?: "",
                (unsigned long long)site->threads - 1);
    grid_cell(grid, STYLE_DIM | STYLE_SHRINK, site->waker ?: "");
    for (size_t i = 0; i < SITE_DEPTH && site->callers[i]; i++) {
        buffer_puts(&text, i ? " < " : "");
        profile_add_place(&text, site->callers[i], 0);
    }
    grid_take(grid, STYLE_SHRINK, &text);
    grid_end_row(grid);
}

void draw_waits(struct page *page, const struct workload_time *workload, size_t limit)
{
    static const char *const headings[] = {"share", "time",   "waits",    "reason",
                                           "call",  "thread", "woken by", "where"};
    AUTO_FREE const struct wait_site **sites = wait_sites_sorted(workload);
    size_t shown[3] = {0};
    double least_ns = LEAST_SHARE * (double)busy_ns(workload);
    LOCAL_GRID(grid);

    page->text.failed |= !sites;
    for (size_t i = 0; i < ARRAY_LENGTH(headings); i++)
        grid_heading(&grid, i < 3 ? STYLE_RIGHT : STYLE_PLAIN, headings[i]);
    grid_end_row(&grid);
    for (size_t i = 0; sites && i < workload->waits.count; i++) {
        size_t kind = sites[i]->is_idle ? 2 : waits_for_others(workload, sites[i]);
        size_t most = kind == 2 ? MOST_IDLE_ROWS : kind ? howmany(limit, 2) : limit;

        if (!limit || ((double)sites[i]->ns >= least_ns && shown[kind]++ < most))
            add_wait_row(&grid, workload, sites[i]);
    }
    page_grid(page, &grid);
}

static int running_first(const void *left, const void *right)
{
    const struct running_site *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->ns, a->ns) ?: compare_numbers(a->key.a, b->key.a);
}

const struct running_site **running_sites_sorted(const struct workload_time *workload)
{
    return pair_map_sorted(&workload->running, running_first);
}

void draw_running(struct page *page, const struct workload_time *workload, size_t limit)
{
    static const char *const kinds[] = {"", "system calls", "page faults", "the kernel"};
    AUTO_FREE const struct running_site **sites = running_sites_sorted(workload);
    LOCAL_GRID(grid);
    LOCAL_BUFFER(text);

    page->text.failed |= !sites;
    grid_heading(&grid, STYLE_RIGHT, "share");
    grid_heading(&grid, STYLE_RIGHT, "time");
    grid_heading(&grid, STYLE_RIGHT, "samples");
    grid_heading(&grid, STYLE_PLAIN, "running in");
    grid_end_row(&grid);
    for (size_t i = 0; sites && i < MIN(workload->running.count, limit); i++) {
        const struct running_site *site = sites[i];

        if ((double)site->ns < LEAST_SHARE * (double)busy_ns(workload))
            break;
        add_time(&grid, STYLE_BOLD, site->ns, busy_ns(workload));
        grid_cell(&grid, STYLE_RIGHT, human_count(site->samples).text);
        buffer_printf(&text, "%s%s", kinds[site->key.b],
                      site->key.b && site->symbol ? ", for " : "");
        if (site->symbol)
            profile_add_place(&text, site->symbol, 0);
        grid_take(&grid, STYLE_SHRINK | STYLE_CODE, &text);
        grid_end_row(&grid);
    }
    page_grid(page, &grid);
}
