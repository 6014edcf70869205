/* What the kernel lets this process measure, and why it refuses the rest. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "machine/sysroot.h"

#define SYS_ADMIN_BIT (UINT64_C(1) << 21)
#define PERFMON_BIT (UINT64_C(1) << 38)
#define SECCOMP_FILTER 2

static const struct {
    int highest_level; /* of perf_event_paranoid that allows it to anyone */
    const char *what;
} accesses[] = {
    [ACCESS_USER_MODE] = {2, "all measuring"},
    [ACCESS_KERNEL_MODE] = {1, "measuring in kernel mode"},
    [ACCESS_CPU_WIDE] = {0, "measuring whole CPUs"},
    [ACCESS_RAW_TRACEPOINTS] = {-1, "reading tracepoint data"},
};

/* The number after "Key:" in a /proc/PID/status file, or the fallback. */
static uint64_t status_field(const char *status, const char *key, int base, uint64_t fallback)
{
    size_t length = strlen(key);

    for (const char *line = status; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!strncmp(line, key, length) && line[length] == ':')
            return strtoull(line + length + 1, NULL, base);
    }
    return fallback;
}

static bool maps_every_user(const char *uid_map)
{
    return !uid_map || strstr(uid_map, " 4294967295");
}

struct perfrig_error *machine_rights(struct machine *machine, struct machine_rights *rights)
{
    const char *status, *uid_map, *version = NULL;
    long level = 2;

    TRY(machine_read_number(machine, &level, "/proc/sys/kernel/perf_event_paranoid"));
    TRY(machine_read_file(machine, "/proc/self/status", &status));
    TRY(machine_read_file(machine, "/proc/self/uid_map", &uid_map));
    if (level > 2)
        TRY(machine_read_file(machine, "/proc/version", &version));

    uint64_t capabilities = status_field(status, "CapEff", 16, geteuid() ? 0 : UINT64_MAX);
    bool is_confined = !maps_every_user(uid_map);
    *rights = (struct machine_rights){
        .paranoid = (int)level,
        .has_perfmon = !is_confined && capabilities & PERFMON_BIT,
        .has_sys_admin = !is_confined && capabilities & SYS_ADMIN_BIT,
        .in_user_namespace = is_confined,
        .has_seccomp_filter = status_field(status, "Seccomp", 10, 0) == SECCOMP_FILTER,
    };
    if (version && strstr(version, "Ubuntu"))
        rights->patched_by = "Ubuntu", rights->closed_level = 4;
    else if (version && strstr(version, "Debian"))
        rights->patched_by = "Debian", rights->closed_level = 3;
    return NULL;
}

static bool level_allows(const struct machine_rights *rights, enum machine_access access)
{
    if (rights->has_sys_admin)
        return true;
    if (rights->closed_level && rights->paranoid >= rights->closed_level)
        return false;
    /* Without a distribution's patch, every level above 2 acts as 2. */
    return rights->has_perfmon || MIN(rights->paranoid, 2) <= accesses[access].highest_level;
}

struct perfrig_error *machine_allows(struct machine *machine, enum machine_access access,
                                     bool *allowed)
{
    struct machine_rights rights;

    *allowed = true;
    if (!machine_is_live(machine))
        return NULL;
    TRY(machine_rights(machine, &rights));
    /* Ubuntu's kernels differ in which capability passes level 4, so the kernel is to decide. */
    *allowed = level_allows(&rights, access) || (rights.has_perfmon && rights.closed_level == 4);
    return NULL;
}

static struct perfrig_error *blame_seccomp(void)
{
    return error_remedy(
        error_new(PERFRIG_UNAVAILABLE, "a seccomp filter blocks perf_event_open, as containers' "
                                       "default profiles do"),
        "start the container with `--cap-add PERFMON --security-opt seccomp=unconfined`; in a "
        "systemd unit, add perf_event_open to SystemCallFilter=");
}

static struct perfrig_error *blame_level(const struct machine_rights *rights,
                                         enum machine_access access)
{
    bool is_closed = rights->paranoid >= (rights->closed_level ? rights->closed_level : 3);
    LOCAL_BUFFER(cause);

    buffer_printf(&cause, "kernel.perf_event_paranoid is %d, which ", rights->paranoid);
    if (is_closed && rights->patched_by)
        buffer_printf(&cause, "on %s's kernels ", rights->patched_by);
    buffer_printf(&cause, "forbids %s ", accesses[is_closed ? ACCESS_USER_MODE : access].what);
    buffer_puts(&cause, is_closed ? "to ordinary users" : "without CAP_PERFMON");
    if (is_closed && rights->has_perfmon)
        buffer_puts(&cause, "; at this level CAP_PERFMON is not enough, only CAP_SYS_ADMIN");
    if (rights->in_user_namespace)
        buffer_puts(&cause, "; capabilities inside a user namespace do not count");
    TRY_ALLOC(!cause.failed);
    return error_remedy(error_new(PERFRIG_UNAVAILABLE, "%s", cause.data),
                        "%s with: sudo sysctl kernel.perf_event_paranoid=%d",
                        rights->in_user_namespace ? "allow it on the host" : "allow it",
                        rights->has_perfmon ? 2 : accesses[access].highest_level);
}

static struct perfrig_error *blame_owner(struct machine *machine, int pid)
{
    const char *ours, *theirs;

    TRY(machine_read_file(machine, "/proc/self/status", &ours));
    TRY(machine_readf(machine, &theirs, "/proc/%d/status", pid));

    uint64_t owner = status_field(theirs, "Uid", 10, UINT64_MAX);
    if (!theirs || owner == status_field(ours, "Uid", 10, UINT64_MAX))
        return NULL;
    return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                  "process %d belongs to another user (uid %u)", pid,
                                  (unsigned)owner),
                        "run perfrig as that user, or with sudo");
}

static struct perfrig_error *explain(struct machine *machine, enum machine_access access, int pid,
                                     int code)
{
    struct machine_rights rights;

    TRY(machine_rights(machine, &rights));

    bool is_capable = rights.has_perfmon || rights.has_sys_admin;
    bool level_forbids = !level_allows(&rights, access);
    /* The level refuses with EACCES, but for tracepoint data. Filters choose EPERM or ENOSYS. */
    bool fits_level = code == EACCES || (code == EPERM && access == ACCESS_RAW_TRACEPOINTS);

    if (rights.has_seccomp_filter && code != EACCES && !(fits_level && level_forbids))
        return blame_seccomp();
    if (code == ENOSYS)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "this kernel has no perf_event_open"),
                            "use a kernel built with CONFIG_PERF_EVENTS, outside sandboxes such "
                            "as gVisor");
    if (level_forbids)
        return blame_level(&rights, access);
    if (pid > 0 && !is_capable)
        TRY(blame_owner(machine, pid));
    /* A kernel that we did not recognise may have the distributions' patch too. */
    if (fits_level && rights.paranoid > 2 && !rights.patched_by && !rights.has_sys_admin)
        return blame_level(&rights, access);
    if (!is_capable)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                      "the kernel wants the capability CAP_PERFMON for this, "
                                      "though kernel.perf_event_paranoid (%d) allows it",
                                      rights.paranoid),
                            "run perfrig with sudo%s",
                            rights.in_user_namespace ? ", outside this user namespace" : "");
    if (rights.has_seccomp_filter)
        return blame_seccomp();
    return error_remedy(error_new(PERFRIG_UNAVAILABLE,
                                  "the kernel refuses this even with privileges, as SELinux, "
                                  "AppArmor and kernel lockdown can"),
                        "look for the denial in `sudo dmesg` or the audit log");
}

struct perfrig_error *machine_explain_denial(struct machine *machine, enum machine_access access,
                                             int pid, int code)
{
    struct perfrig_error *error = explain(machine, access, pid, code);

    if (error->status == PERFRIG_UNAVAILABLE)
        error->code = code;
    return error;
}

struct perfrig_error *machine_watchdog_holds_counter(struct machine *machine, bool *holds)
{
    const struct perfrig_cpu_model *model;
    const char *setting;

    TRY(machine_cpu_model(machine, &model));
    TRY(machine_read_file(machine, "/proc/sys/kernel/nmi_watchdog", &setting));
    *holds = strstr(model->arch, "86") && setting && !strcmp(setting, "1");
    return NULL;
}
