#include "anchors.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <perfrig/status.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

static int open_disabled(struct perf_event_attr attr, int tid, int cpu)
{
    attr.size = sizeof(attr);
    attr.disabled = attr.exclude_kernel = 1;
    return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Since Linux 6.12, no swap happens among tasks that have an event like this one. */
static int forbid_swaps(int tid)
{
    return open_disabled((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                                  .config = PERF_COUNT_SW_DUMMY,
                                                  .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
                                                  .inherit = 1},
                         tid, -1);
}

/* While it has an event on a CPU, a probe stays in every process that maps its file. */
static int keep_everywhere(uint64_t id)
{
    return open_disabled((struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT, .config = id}, -1,
                         MAX(sched_getcpu(), 0));
}

static struct anchor *find(const anchor_list *anchors, const struct perfrig_place *place)
{
    for (size_t i = anchors->count; i-- > 0;)
        if (anchors->items[i].tid == place->pid && anchors->items[i].cookie == place->cookie)
            return &anchors->items[i];
    return NULL;
}

struct perfrig_error *anchors_add(const struct perfrig_host *host, anchor_list *anchors,
                                  const struct perfrig_place *place, uint64_t id,
                                  bool is_return_probe)
{
    struct anchor *known = find(anchors, place);

    if (known) {
        known->users++;
        return NULL;
    }

    struct anchor anchor = {place->pid, place->cookie, forbid_swaps(place->pid), 1};
    bool is_old = anchor.fd < 0 && errno == EINVAL;
    /* Other processes are not to have their return addresses changed. */
    if (is_old && is_return_probe)
        host->warn(host, "before Linux 6.12, a return probe may stop firing in a process once one "
                         "of its children has ended");
    else if (is_old)
        anchor.fd = keep_everywhere(id);
    if (anchor.fd < 0 && errno != ESRCH && !(is_old && is_return_probe))
        return host->error(host, PERFRIG_UNAVAILABLE, NULL,
                           "cannot keep the probe in processes that fork: %s", strerror(errno));
    if (VEC_PUSH(NULL, anchors, anchor))
        return NULL;
    close_fd(&anchor.fd);
    return host->no_memory(host);
}

void anchors_drop(anchor_list *anchors, const struct perfrig_place *place)
{
    struct anchor *anchor = find(anchors, place);

    if (!anchor || --anchor->users)
        return;
    close_fd(&anchor->fd);
    *anchor = anchors->items[--anchors->count];
}
