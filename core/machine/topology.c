/* Which CPUs are online, and where they sit. */
#include <ctype.h>
#include <string.h>

#include "machine/sysroot.h"

struct search {
    struct machine *machine;
    struct cpuset *found;
};

static struct perfrig_error *add_if_online(void *context, const char *name)
{
    const struct search *search = context;
    long online = 1;

    if (!starts_with(name, "cpu") || !isdigit((unsigned char)name[3]))
        return NULL;
    TRY(machine_read_number(search->machine, &online, MACHINE_CPUS "/%s/online", name));
    if (online)
        cpuset_add(search->found, (int)strtol(name + 3, NULL, 10));
    return NULL;
}

static struct perfrig_error *add_cpus_of_pmu(void *context, const char *name)
{
    const struct search *search = context;
    const struct perfrig_sysfs_pmu *pmu;
    struct cpuset listed;

    TRY(machine_pmu(search->machine, name, &pmu));
    if (!pmu || !(pmu->cpumask || pmu->cpus))
        return NULL;
    TRY(cpuset_parse(pmu->cpumask ? pmu->cpumask : pmu->cpus, &listed));
    CPUSET_FOREACH (cpu, &listed)
        cpuset_add(search->found, cpu);
    return NULL;
}

static struct perfrig_error *find_online(struct machine *machine, struct cpuset *online)
{
    struct search search = {machine, online};
    const char *list;

    TRY(machine_read_file(machine, MACHINE_CPUS "/online", &list));
    if (list)
        return error_context(cpuset_parse(list, online), MACHINE_CPUS "/online");
    TRY(machine_list_folder(machine, MACHINE_CPUS, add_if_online, &search));
    if (cpuset_count(online))
        return NULL;

    /* A container without sysfs, or a sysroot that describes only PMUs. */
    for (long cpu = machine_is_live(machine) ? sysconf(_SC_NPROCESSORS_ONLN) : 1; cpu-- > 0;)
        cpuset_add(online, (int)cpu);
    return machine_list_folder(machine, PERFRIG_PMU_FOLDER, add_cpus_of_pmu, &search);
}

struct perfrig_error *machine_online(struct machine *machine, const struct cpuset **online)
{
    MACHINE_LOCK(machine);

    if (!machine->online) {
        struct cpuset *found = ARENA_NEW(&machine->arena, struct cpuset);

        TRY_ALLOC(found);
        TRY(find_online(machine, found));
        machine->online = found;
    }
    *online = machine->online;
    return NULL;
}

struct placed_cpu {
    struct perfrig_cpu public;
    long first_thread; /* the lowest CPU of its core; -1 if unknown */
};

static struct perfrig_error *place_cpu(struct machine *machine, int cpu, struct placed_cpu *placed)
{
#define TOPOLOGY MACHINE_CPUS "/cpu%d/topology/"
    long socket = 0, die = 0, core = cpu;

    placed->first_thread = -1;
    TRY(machine_read_number(machine, &socket, TOPOLOGY "physical_package_id", cpu));
    TRY(machine_read_number(machine, &die, TOPOLOGY "die_id", cpu));
    TRY(machine_read_number(machine, &core, TOPOLOGY "core_id", cpu));
    TRY(machine_read_number(machine, &placed->first_thread, TOPOLOGY "thread_siblings_list", cpu));
    /* Firmware that does not know gives -1. */
    placed->public =
        (struct perfrig_cpu){cpu, MAX(socket, 0), MAX(die, 0), core < 0 ? cpu : (int)core};
    return NULL;
#undef TOPOLOGY
}

/* Some kernels number cores afresh in each die or cluster. */
static bool core_ids_collide(const struct placed_cpu *cpus, size_t count)
{
    for (const struct placed_cpu *a = cpus; a < cpus + count; a++)
        for (const struct placed_cpu *b = cpus; b < a; b++)
            if (a->public.socket == b->public.socket && a->public.core == b->public.core &&
                a->first_thread != b->first_thread && MIN(a->first_thread, b->first_thread) >= 0)
                return true;
    return false;
}

static struct perfrig_error *read_topology(struct machine *machine)
{
    const struct cpuset *online = NULL;

    TRY(machine_online(machine, &online));

    size_t count = 0, room = cpuset_count(online) + 1;
    struct placed_cpu *placed = ARENA_ARRAY(&machine->arena, struct placed_cpu, room);
    const struct perfrig_cpu **cpus = arena_alloc(&machine->arena, room, sizeof(*cpus));
    TRY_ALLOC(placed && cpus);
    CPUSET_FOREACH (cpu, online)
        TRY(place_cpu(machine, cpu, &placed[count++]));

    bool renumber = core_ids_collide(placed, count);
    for (size_t i = 0; i < count; i++) {
        if (renumber && placed[i].first_thread >= 0)
            placed[i].public.core = (int)placed[i].first_thread;
        cpus[i] = &placed[i].public;
    }
    machine->cpus = cpus;
    machine->cpu_count = count;
    return NULL;
}

struct perfrig_error *machine_cpus(struct machine *machine, const struct perfrig_cpu *const **cpus,
                                   size_t *count)
{
    MACHINE_LOCK(machine);

    if (!machine->cpus)
        TRY(read_topology(machine));
    *cpus = machine->cpus;
    *count = machine->cpu_count;
    return NULL;
}

static int compare_number(const void *number, const void *cpu)
{
    int other = (*(const struct perfrig_cpu *const *)cpu)->cpu;

    return (*(const int *)number > other) - (*(const int *)number < other);
}

struct perfrig_error *machine_cpu(struct machine *machine, int cpu,
                                  const struct perfrig_cpu **topology)
{
    const struct perfrig_cpu *const *cpus;
    size_t count;

    TRY(machine_cpus(machine, &cpus, &count));

    const struct perfrig_cpu *const *found =
        bsearch(&cpu, cpus, count, sizeof(*cpus), compare_number);
    *topology = found ? *found : NULL;
    return NULL;
}
