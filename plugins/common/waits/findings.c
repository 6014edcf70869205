/* The largest parts of the time, in words. */
#include "common/profile/text.h"
#include "common/results/facts.h"
#include "common/waits/report.h"
#include "lib/human.h"

#define MOST_FINDINGS 3
#define LEAST_SHARE 0.1
#define FEWEST_SAMPLES 10
#define MANY_TASKS 50

struct finding {
    double share;
    const char *job; /* with its options */
    struct buffer words;
};

struct findings {
    const struct workload_time *workload;
    double whole_ns;
    struct finding all[16];
    size_t count;
    bool failed;
};

static void findings_free(struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++)
        buffer_free(&findings->all[i].words);
}

static struct buffer *new_finding(struct findings *findings, const char *job, double share)
{
    findings->all[findings->count] = (struct finding){share, job, {0}};
    return &findings->all[findings->count++].words;
}

/* Starts the sentence with "LEAD for 44.0% of the time (400.0 ms)". */
static struct buffer *add_finding(struct findings *findings, const char *job, const char *lead,
                                  uint64_t ns)
{
    double share = (double)ns / findings->whole_ns;
    struct buffer *words = new_finding(findings, job, share);

    buffer_printf(words, "%s for %s of the time (%s)", lead, human_share(share).text,
                  human_duration((double)ns).text);
    return words;
}

static void add_where(struct buffer *words, const char *lead, const struct perfrig_symbol *symbol)
{
    if (!symbol)
        return;
    buffer_puts(words, lead);
    profile_add_place(words, symbol, 0);
}

static void find_reason(struct findings *findings, const struct wait_site **sites,
                        const char *reason, const char *lead)
{
    const struct workload_time *workload = findings->workload;
    const struct wait_site *first[2] = {0};
    uint64_t ns[2] = {0}; /* each by whether it is for others */

    for (size_t i = 0; i < workload->waits.count; i++) {
        bool is_for_others = waits_for_others(workload, sites[i]);

        if (sites[i]->is_idle || !sites[i]->reason || strcmp(sites[i]->reason, reason) != 0)
            continue;
        first[is_for_others] = first[is_for_others] ?: sites[i];
        ns[is_for_others] += sites[i]->ns;
    }
    ns[true] = MIN(ns[true], stalled_ns(workload));

    const struct wait_site *site = first[ns[true] > ns[false]];
    if (!site)
        return;

    struct buffer *words = add_finding(findings, "waits", lead, ns[false] + ns[true]);
    buffer_printf(words, site->call ? ", most of all in %s" : "%s", site->call ?: "");
    add_where(words, site->call ? ", called from " : ", most of all in ", site->callers[0]);
}

static void find_blocking(struct findings *findings)
{
    static const char *const leads[][2] = {
        {"lock", "It waited for a lock"},
        {"condition", "It waited for a condition or semaphore"},
        {"futex", "It waited for a lock or a condition"},
        {"disk", "It waited for the disk"},
        {"network or pipe", "It waited for the network or a pipe"},
        {"sleep", "It was in a sleep"},
        {"page fault", "It waited for page faults"},
        {"child", "It waited for a child"},
    };
    const struct workload_time *workload = findings->workload;
    AUTO_FREE const struct wait_site **sites = wait_sites_sorted(workload);

    findings->failed |= !sites;
    for (size_t k = 0; sites && k < ARRAY_LENGTH(leads) - (workload->thread_count > 1); k++)
        find_reason(findings, sites, leads[k][0], leads[k][1]);
}

/* With no reasons, a parent's wait for its child looks like any other. */
static void find_unknown_blocking(struct findings *findings)
{
    const struct workload_time *workload = findings->workload;
    uint64_t active_ns = workload->time.running_ns + workload->time.runnable_ns,
             ns = reason_ns(workload, "");
    struct buffer *words;

    if (workload->thread_count > 1) {
        ns = MIN(ns, workload->span_ns - MIN(active_ns, workload->span_ns));
        words = new_finding(findings, "waits", (double)ns / (double)workload->span_ns);
        buffer_printf(words, "All its threads were blocked at once for at least %s",
                      human_duration((double)ns).text);
    } else {
        words = add_finding(findings, "waits", "It was blocked", ns);
    }
    buffer_puts(words, ", and what for is not known");
}

/* It gives no share, since the child's time is in the other findings too. */
static void find_child(struct findings *findings)
{
    const struct workload_time *workload = findings->workload;
    const struct listed_child *child = &workload->longest_child;

    if (!child->name || MIN(child->ns, reason_ns(workload, "child")) < workload->span_ns / 3)
        return;
    buffer_printf(new_finding(findings, "profile -e wall-clock:S -o html:why.html",
                              (double)child->ns / findings->whole_ns),
                  "It waited for a child: the slowest was the process %s, which took %s",
                  child->name, human_duration((double)child->ns).text);
}

static void add_commonest_call(struct findings *findings, struct buffer *words)
{
    const struct call_sums *calls = &findings->workload->calls;
    const struct call_sum *most = NULL;

    for (size_t i = 0; i < calls->sums.count; i++) {
        const struct call_sum *sum = pair_map_at(&calls->sums, i);

        if (!sum->key.b && (!most || sum->calls > most->calls))
            most = sum;
    }
    if (!most)
        return;
    buffer_printf(words, ": %s%s calls of %s", calls->lost ? "at least " : "",
                  human_count(most->calls).text, most->name);
    if (most->calls > most->errors && (strstr(most->name, "read") || strstr(most->name, "write")) &&
        !strstr(most->name, "link"))
        buffer_printf(words, "; bytes a call: %s",
                      human_count(most->result_sum / (most->calls - most->errors)).text);
}

static void find_running(struct findings *findings)
{
    const struct workload_time *workload = findings->workload;
    AUTO_FREE const struct running_site **sites = running_sites_sorted(workload);
    const struct running_site *first[IN_KERNEL + 1] = {0};
    uint64_t ns[IN_KERNEL + 1] = {0}, samples = 0;

    findings->failed |= !sites;
    for (size_t i = 0; sites && i < workload->running.count; i++) {
        first[sites[i]->key.b] = first[sites[i]->key.b] ?: sites[i];
        ns[sites[i]->key.b] += sites[i]->ns;
        samples += sites[i]->samples;
    }
    if (samples < FEWEST_SAMPLES)
        memset(first, 0, sizeof(first));
    if (first[IN_PROGRAM]) {
        struct buffer *words = add_finding(findings, "profile", "It was computing", ns[IN_PROGRAM]);

        buffer_printf(words, ", %s of that",
                      human_share((double)first[IN_PROGRAM]->ns / (double)ns[IN_PROGRAM]).text);
        add_where(words, " in ", first[IN_PROGRAM]->symbol);
    }
    if (first[IN_PAGE_FAULT])
        add_where(add_finding(findings, "-e page-faults:S -o callers",
                              "The kernel served its page faults", ns[IN_PAGE_FAULT]),
                  ", most of all for ", first[IN_PAGE_FAULT]->symbol);
    if (first[IN_SYSTEM_CALL]) {
        struct buffer *words =
            add_finding(findings, "syscalls", "It ran in system calls", ns[IN_SYSTEM_CALL]);

        add_where(words, ", most of all for ", first[IN_SYSTEM_CALL]->symbol);
        add_commonest_call(findings, words);
    }
    /* Samples miss most of what such tasks do. */
    if (workload->short_tasks >= MANY_TASKS)
        buffer_printf(add_finding(findings, "syscalls", "It ran short-lived processes or threads",
                                  workload->short_tasks_ns),
                      ": %s%s of them ended within %d ms",
                      workload->thread_count < 1000 ? "" : "at least ",
                      human_count(workload->short_tasks).text, SHORT_TASK_MS);
    if (!first[IN_PAGE_FAULT] && !first[IN_SYSTEM_CALL] && !workload->lacks_usage)
        add_finding(findings, "syscalls", "It ran in the kernel",
                    MIN(workload->system_ns, workload->time.running_ns));
}

static int largest_first(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    return (a->share < b->share) - (a->share > b->share);
}

static void draw_command(struct page *page, const struct perfrig_results *results,
                         const struct workload_time *time, const char *job)
{
    const char *target = job_setting(results, "run", "target"),
               *duration = job_setting(results, "run", "duration");
    uint32_t columns = page->output.columns;
    LOCAL_BUFFER(command);

    buffer_printf(&command, "perfrig run %s", job);
    buffer_printf(&command, target ? " -s run.target=%s" : "%s", target ?: "");
    buffer_printf(&command, duration ? " -s run.duration=%s" : "%s", duration ?: "");
    for (size_t i = 0; i < results->workload_count; i++)
        if (!strcmp(results->workloads[i]->label, time->label) && *results->workloads[i]->command)
            buffer_printf(
                &command, " -- %s",
                (results->origin->is_live ? plain_command(results, results->workloads[i]) : NULL)
                    ?: "COMMAND");
    /* On one line, so that it can be pasted. */
    page->output.columns = 0;
    page_note(page, STYLE_DIM, "   Next:", &command);
    page->output.columns = columns;
}

void draw_findings(struct page *page, const struct workload_time *workload,
                   const struct perfrig_results *results)
{
    CLEANUP(findings_free)
    struct findings findings = {workload, .whole_ns = (double)busy_ns(workload)};

    if (!busy_ns(workload))
        return;
    find_child(&findings);
    find_blocking(&findings);
    find_unknown_blocking(&findings);
    buffer_puts(
        add_finding(&findings, "waits", "It was waiting for a CPU", workload->time.runnable_ns),
        ": more threads, its own or others', were ready to run than it had CPUs");
    find_running(&findings);
    qsort(findings.all, findings.count, sizeof(*findings.all), largest_first);
    page_gap(page);
    for (size_t i = 0;
         i < MIN(findings.count, MOST_FINDINGS) && findings.all[i].share >= LEAST_SHARE; i++) {
        buffer_putc(&findings.all[i].words, '.');
        page_note(page, STYLE_BOLD, (char[]){(char)('1' + i), '.', '\0'}, &findings.all[i].words);
        draw_command(page, results, workload, findings.all[i].job);
    }
    page->text.failed |= findings.failed;
}
