/* Where and when a measurement is made. */
#include <sys/utsname.h>

#include "lib/clock.h"
#include "machine/ranks.h"
#include "machine/sysroot.h"

static struct perfrig_error *find_rank(struct machine *machine, struct perfrig_origin *origin)
{
    MACHINE_LOCK(machine);
    struct rank rank = rank_find();
    char launch[LAUNCH_NAME_SIZE] = "";

    origin->rank = rank.number;
    origin->rank_count = rank.count;
    if (rank.number >= 0)
        rank_name_launch(launch);
    if (launch[0])
        TRY_ALLOC(origin->launch = arena_strdup(&machine->arena, launch));
    return NULL;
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
        .start_unix_ns = clock_read_ns(CLOCK_REALTIME),
        .cpu_count = (uint32_t)cpuset_count(online),
        .is_live = machine_is_live(machine),
    };
    TRY(find_rank(machine, origin));
    return find_names(machine, origin);
}
