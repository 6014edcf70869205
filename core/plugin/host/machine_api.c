/* perfrig/machine.h, served from core/machine. */
#include "plugin/host/instance.h"

static struct machine *machine_of(const struct perfrig_host *host)
{
    return instance_of(host)->services->machine;
}

static int is_live(const struct perfrig_host *host)
{
    return machine_is_live(machine_of(host));
}

static struct perfrig_error *read_file(const struct perfrig_host *host, const char *path,
                                       const char **text)
{
    return machine_read_file(machine_of(host), path, text);
}

static struct perfrig_error *list_folder(const struct perfrig_host *host, const char *path,
                                         perfrig_name_fn visit, void *context)
{
    return machine_list_folder(machine_of(host), path, visit, context);
}

static struct perfrig_error *cpus(const struct perfrig_host *host,
                                  const struct perfrig_cpu *const **list, size_t *count)
{
    return machine_cpus(machine_of(host), list, count);
}

static struct perfrig_error *cpu_model(const struct perfrig_host *host,
                                       const struct perfrig_cpu_model **model)
{
    return machine_cpu_model(machine_of(host), model);
}

static struct perfrig_error *find_pmu(const struct perfrig_host *host, const char *name,
                                      const struct perfrig_sysfs_pmu **pmu)
{
    return machine_pmu(machine_of(host), name, pmu);
}

static struct perfrig_error *encode(const struct perfrig_host *host,
                                    const struct perfrig_sysfs_pmu *pmu, const char *terms,
                                    const struct perfrig_encoding **encoding)
{
    return machine_encode(machine_of(host), pmu, terms, encoding);
}

const struct perfrig_machine_api host_machine_api = {
    .size = sizeof(host_machine_api),
    .is_live = is_live,
    .read_file = read_file,
    .list_folder = list_folder,
    .cpus = cpus,
    .cpu_model = cpu_model,
    .pmu = find_pmu,
    .encode = encode,
};
