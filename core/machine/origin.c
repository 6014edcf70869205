/* Where and when a measurement is made. */
#include <ctype.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "machine/internal.h"

/* -1 unless the variable holds a number that fits. */
static int32_t number_from(const char *variable)
{
    const char *text = getenv(variable);
    char *end;

    if (!text || !isdigit((unsigned char)text[0]))
        return -1;

    unsigned long long number = strtoull(text, &end, 10);
    return *end || number > INT32_MAX ? -1 : (int32_t)number;
}

/*
 * Slurm also calls a batch script or an interactive shell task 0. Those have no step, or one with
 * a special number near 2^32.
 */
static int32_t slurm_rank(void)
{
    int32_t rank = number_from("SLURM_PROCID");
    bool in_step = number_from("SLURM_STEP_ID") >= 0 || number_from("SLURM_STEPID") >= 0;

    return in_step || rank > 0 ? rank : -1;
}

static void find_rank(struct perfrig_origin *origin)
{
    /* MPI launchers come first: inside an allocation, Slurm's variables describe their daemons. */
    static const struct {
        const char *rank;
        const char *count;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "PMIX_SIZE"},
    };
    int32_t rank = -1, count = -1;

    for (size_t i = 0; rank < 0 && i < ARRAY_LENGTH(launchers); i++)
        if ((rank = number_from(launchers[i].rank)) >= 0)
            count = number_from(launchers[i].count);
    if (rank < 0)
        rank = slurm_rank();
    if (count < 0 && rank >= 0 && rank == slurm_rank()) {
        count = number_from("SLURM_STEP_NUM_TASKS");
        if (count < 0)
            count = number_from("SLURM_NTASKS");
    }
    origin->rank = rank;
    origin->rank_count = count > rank ? (uint32_t)count : 0;
}

static struct perfrig_error *find_names(struct machine *machine, struct perfrig_origin *origin)
{
    MACHINE_LOCK(machine);
    struct utsname names;

    if (machine_is_live(machine) && !uname(&names)) {
        TRY_ALLOC(origin->hostname = arena_strdup(&machine->arena, names.nodename));
        TRY_ALLOC(origin->kernel = arena_strdup(&machine->arena, names.release));
        return NULL;
    }
    TRY(machine_read_file(machine, "/proc/sys/kernel/hostname", &origin->hostname));
    TRY(machine_read_file(machine, "/proc/sys/kernel/osrelease", &origin->kernel));
    origin->hostname = origin->hostname ? origin->hostname : "";
    origin->kernel = origin->kernel ? origin->kernel : "";
    return NULL;
}

struct perfrig_error *machine_origin(struct machine *machine, struct perfrig_origin *origin)
{
    const struct perfrig_cpu_model *model;
    const struct cpuset *online;

    TRY(machine_cpu_model(machine, &model));
    TRY(machine_online(machine, &online));
    *origin = (struct perfrig_origin){
        .cpu = model->name,
        .arch = model->arch,
        .tool = "perfrig " PERFRIG_VERSION,
        .start_ns = clock_read_ns(CLOCK_REALTIME),
        .cpu_count = (uint32_t)cpuset_count(online),
        .is_live = machine_is_live(machine),
    };
    find_rank(origin);
    return find_names(machine, origin);
}
