#include "measure/regions/probe_cost.h"

#include <link.h>

#include "lib/clock.h"
#include "measure/counters/perf.h"

#define BATCHES 16
#define CALLS 32

static void do_nothing(void)
{
}

/* Through this, the compiler must really call it. */
static void (*volatile const probed)(void) = do_nothing;

static int locate(struct dl_phdr_info *file, size_t size, void *context)
{
    struct perfrig_attr *attr = context;

    (void)size;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t inside = (uintptr_t)probed - file->dlpi_addr - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
            attr->config1 = (uintptr_t)(*file->dlpi_name ? file->dlpi_name : "/proc/self/exe");
            attr->config2 = segment->p_offset + inside;
            return 1;
        }
    }
    return 0;
}

struct perfrig_error *probe_cost_measure(struct machine *machine, uint64_t *ns)
{
    const struct perfrig_sysfs_pmu *pmu;
    uint64_t least_ns = UINT64_MAX, hits = 0;

    *ns = 0;
    TRY(machine_pmu(machine, "uprobe", &pmu));

    struct perfrig_attr attr = {.type = pmu ? pmu->type : 0};
    AUTO_CLOSE int fd = pmu && dl_iterate_phdr(locate, &attr)
                            ? perf_open(&attr, (struct perf_place){0, -1, -1, false})
                            : -1;
    if (fd < 0)
        return NULL;
    /* The quickest batch is one that nothing interrupted. */
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start_ns = clock_now_ns();

        for (int call = 0; call < CALLS; call++)
            probed();

        uint64_t took_ns = clock_now_ns() - start_ns;
        least_ns = MIN(least_ns, took_ns);
    }
    if (read(fd, &hits, sizeof(hits)) > 0 && hits == (uint64_t)BATCHES * CALLS)
        *ns = least_ns / CALLS;
    return NULL;
}
