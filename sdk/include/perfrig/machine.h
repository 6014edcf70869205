/* The machine being planned for, which may be a copy of another one's sysfs. */
#ifndef PERFRIG_MACHINE_H
#define PERFRIG_MACHINE_H

#include <perfrig/attr.h>
#include <perfrig/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

struct perfrig_cpu {
    int32_t cpu;
    int32_t socket;
    int32_t die;
    int32_t core; /* within its socket */
};

struct perfrig_cpu_model {
    const char *vendor; /* "GenuineIntel"; "" where unknown, like the name */
    const char *name;
    const char *arch;  /* as uname -m */
    uint32_t family;   /* on Arm, the implementer */
    uint32_t model;    /* on Arm, the part number */
    uint32_t stepping; /* on Arm, 16 times the variant, and the revision */
    uint32_t is_guest; /* runs under a hypervisor */
};

#define PERFRIG_PMU_FOLDER "/sys/bus/event_source/devices"

/* A folder of PERFRIG_PMU_FOLDER. */
struct perfrig_sysfs_pmu {
    const char *name;
    const char *cpumask; /* a CPU list: set for PMUs that count machine-wide, else NULL */
    const char *cpus;    /* a CPU list: set for core PMUs that say which they cover, else NULL */
    uint32_t type;
    uint32_t reserved;
};

/* What a sysfs PMU makes of a list of terms. */
struct perfrig_encoding {
    struct perfrig_attr attr;
    double scale;           /* 1 where sysfs gives none */
    const char *unit;       /* "" where sysfs gives none */
    uint32_t is_per_socket; /* sysfs says per-pkg */
    uint32_t is_gauge;      /* sysfs says snapshot */
};

/* Returns an error to end the walk with it. */
typedef struct perfrig_error *(*perfrig_name_fn)(void *context, const char *name);

/*
 * Paths are absolute, as on the machine itself; the host puts them under the sysroot. Results
 * belong to the host and last as long as it. An absent thing is a NULL result, not an error.
 */
struct perfrig_machine_api {
    size_t size;
    /* False with --sysroot: the running kernel and its devices are then not to be asked. */
    int (*is_live)(const struct perfrig_host *host);
    /* A small text file without its last newline. When *text is NULL, errno says why. */
    struct perfrig_error *(*read_file)(const struct perfrig_host *host, const char *path,
                                       const char **text);
    /* Visits a folder's entries in natural order (imc_2 before imc_10). */
    struct perfrig_error *(*list_folder)(const struct perfrig_host *host, const char *path,
                                         perfrig_name_fn visit, void *context);
    /* The online CPUs, in order. */
    struct perfrig_error *(*cpus)(const struct perfrig_host *host,
                                  const struct perfrig_cpu *const **cpus, size_t *count);
    struct perfrig_error *(*cpu_model)(const struct perfrig_host *host,
                                       const struct perfrig_cpu_model **model);
    struct perfrig_error *(*pmu)(const struct perfrig_host *host, const char *name,
                                 const struct perfrig_sysfs_pmu **pmu);
    /*
     * Encodes "event=0x3c,umask=1,edge", a named event or a raw code (r1a8) by the PMU's format
     * files. Every PMU also takes config to config4, period, freq and name, which is ignored.
     */
    struct perfrig_error *(*encode)(const struct perfrig_host *host,
                                    const struct perfrig_sysfs_pmu *pmu, const char *terms,
                                    const struct perfrig_encoding **encoding);
};

#ifdef __cplusplus
}
#endif

#endif
