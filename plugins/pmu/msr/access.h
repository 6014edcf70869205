/* The registers, and the ways to read one: the kernel's PMUs, our module, powercap, the device. */
#ifndef PMU_MSR_ACCESS_H
#define PMU_MSR_ACCESS_H

#include <stdio.h>

#include "common/pmu/sysfs.h"
#include "common/try.h"

enum scope {
    SCOPE_CPU,
    SCOPE_PACKAGE,
    SCOPE_PLATFORM,
};

enum reading {
    READING_COUNT,
    READING_ENERGY,
    READING_THERMAL, /* a level, in some bits of the register */
};

struct msr {
    const char *name; /* as the kernel's PMUs have it */
    uint32_t intel;   /* its address; 0 where that vendor has none */
    uint32_t amd;
    uint32_t width;
    enum scope scope;
    enum reading reading;
    const char *description;
    const char *zone; /* its name in powercap, or NULL */
};

extern const struct msr msrs[];
extern const size_t msr_count;

/* Intel's and AMD's addresses differ; 0 if this CPU has none. */
uint32_t msr_address(const struct msr *msr, const struct perfrig_cpu_model *model);
/* Whether, in a package of several dies, each has its own "package" registers. */
bool msr_dies_count_apart(const struct perfrig_cpu_model *model);
/* 0 if this CPU has no RAPL units that we understand. */
uint32_t rapl_units_address(const struct perfrig_cpu_model *model);
double rapl_joules(const struct msr *msr, const struct perfrig_cpu_model *model, uint64_t units);

/* A register, asked for by its name or by its address. */
struct request {
    const struct perfrig_host *host;
    const struct perfrig_cpu_model *model;
    const struct msr *msr; /* NULL for an address that the table lacks */
    bool by_address;       /* so its steps are wanted as they are */
    uint32_t address;      /* 0 if this CPU has none by that name */
    uint32_t width;        /* 0 if not given */
    enum scope scope;
    const char *terms; /* any more of them, for a sysfs PMU to make sense of */
};

/* One way of reading it, or why that way is closed. */
struct answer {
    struct perfrig_event event; /* its kind stays 0 if the way is closed */
    struct perfrig_source source;
    char first_cpu[16];
    char reason[160];
    const char *remedy;
    bool needs_root;
};

/* Gives NULL, so that a way can end with it. */
#define ANSWER_NO(answer, its_remedy, ...)                                                         \
    (snprintf((answer)->reason, sizeof((answer)->reason), __VA_ARGS__),                            \
     (answer)->remedy = (its_remedy), (struct perfrig_error *)NULL)

#define THERMAL_WIDTH 7
/* More than any hardware draws: beyond it, a register was reset. */
#define MOST_WATTS 2e4

/* A polled counter begins with its cookie: an address or an index into msrs, and these. */
#define COOKIE_THERMAL (UINT64_C(1) << 32)
#define COOKIE_SHARED (UINT64_C(1) << 33)
#define COOKIE_POWERCAP (UINT64_C(1) << 34)

struct perfrig_error *ask_kernel(const struct request *request, struct answer *answer);
struct perfrig_error *ask_module(const struct request *request, struct answer *answer);
struct perfrig_error *ask_powercap(const struct request *request, struct answer *answer);
struct perfrig_error *ask_device(const struct request *request, struct answer *answer);
/* Terms of the kernel's own msr PMU, such as event=1. */
struct perfrig_error *ask_kernel_for_terms(const struct perfrig_host *host, const char *terms,
                                           struct answer *answer);

struct perfrig_error *device_open(void *self, const struct perfrig_place *place, void **counter);
struct perfrig_error *device_read(void *self, void *counter, uint64_t *value);
void device_close(void *counter);
/* Its counter is closed by free. */
struct perfrig_error *powercap_open(void *self, const struct perfrig_place *place, void **counter);
struct perfrig_error *powercap_read(void *self, void *counter, uint64_t *value);

#endif
