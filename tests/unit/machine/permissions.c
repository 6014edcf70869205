#include <errno.h>

#include "tree.h"

#define NONE "0000000000000000"
#define PERFMON "0000004000000000"
#define ALL "000001ffffffffff"
#define DEBIAN "Linux version 6.1.0-18-amd64 (gcc-12 (Debian 12.2.0-14)) #1 SMP Debian 6.1.76-1"
#define UBUNTU "Linux version 6.8.0-31-generic (gcc-13 (Ubuntu 13.2.0-23ubuntu4)) #31-Ubuntu SMP"
#define OTHER "Linux version 6.9.1-arch1-1"
#define SYSCTL "sudo sysctl kernel.perf_event_paranoid="

struct denial {
    const char *level, *version, *capabilities;
    int seccomp;
    enum machine_access access;
    int pid, code;
    const char *cause, *remedy;
};

static void expect(const struct denial *denial)
{
    char status[256];

    snprintf(status, sizeof(status),
             "Name:\tCapEff: 1\nUid:\t1000\t1000\nCapEff:\t%s\nSeccomp:\t%d\nSeccomp_filters:\t2",
             denial->capabilities, denial->seccomp);
    put("/proc/self/status", status);
    put("/proc/sys/kernel/perf_event_paranoid", denial->level);
    put("/proc/version", denial->version);
    put("/proc/7/status", "Name:\tinit\nUid:\t0\t0");
    put("/proc/8/status", "Name:\tsh\nUid:\t1000\t1000");

    struct perfrig_error *error =
        machine_explain_denial(machine, denial->access, denial->pid, denial->code);
    if (!strstr(error->cause, denial->cause) || !strstr(error->remedy, denial->remedy))
        fail_msg("expected \"%s\" and \"%s\", got \"%s\" and \"%s\"", denial->cause, denial->remedy,
                 error->cause, error->remedy);
    assert_int_equal(error->status, PERFRIG_UNAVAILABLE);
    assert_int_equal(error->code, denial->code);
    error_free(error);
}

UNIT_TEST(tells_the_causes_apart)
{
    static const struct denial denials[] = {
        {"2", OTHER, NONE, 0, ACCESS_KERNEL_MODE, 0, EACCES,
         "is 2, which forbids measuring in kernel mode", SYSCTL "1"},
        {"1", OTHER, NONE, 0, ACCESS_CPU_WIDE, 0, EACCES, "whole CPUs without CAP_PERFMON",
         SYSCTL "0"},
        {"0", OTHER, NONE, 2, ACCESS_RAW_TRACEPOINTS, 0, EPERM, "tracepoint data", SYSCTL "-1"},
        {"3", DEBIAN, NONE, 0, ACCESS_USER_MODE, 0, EACCES, "on Debian's kernels forbids all",
         SYSCTL "2"},
        {"3", DEBIAN, NONE, 0, ACCESS_CPU_WIDE, 0, EACCES, "Debian", SYSCTL "0"},
        {"3", DEBIAN, PERFMON, 0, ACCESS_CPU_WIDE, 0, EACCES, "CAP_PERFMON is not enough",
         SYSCTL "2"},
        {"4", UBUNTU, NONE, 0, ACCESS_USER_MODE, 0, EACCES, "is 4, which on Ubuntu's kernels",
         SYSCTL "2"},
        {"3", UBUNTU, NONE, 0, ACCESS_KERNEL_MODE, 0, EACCES,
         "is 3, which forbids measuring in kernel mode", SYSCTL "1"},
        {"3", OTHER, NONE, 0, ACCESS_USER_MODE, 0, EACCES, "is 3, which forbids all", SYSCTL "2"},
        {"2", OTHER, NONE, 2, ACCESS_KERNEL_MODE, 0, EACCES, "perf_event_paranoid", SYSCTL "1"},
        {"2", OTHER, NONE, 2, ACCESS_KERNEL_MODE, 0, EPERM, "seccomp", "--cap-add PERFMON"},
        {"3", DEBIAN, ALL, 2, ACCESS_USER_MODE, 0, EPERM, "seccomp", "seccomp=unconfined"},
        {"2", OTHER, ALL, 2, ACCESS_USER_MODE, 0, ENOSYS, "seccomp", "SystemCallFilter"},
        {"2", OTHER, ALL, 0, ACCESS_USER_MODE, 0, ENOSYS, "no perf_event_open",
         "CONFIG_PERF_EVENTS"},
        {"2", OTHER, NONE, 0, ACCESS_USER_MODE, 7, EACCES,
         "process 7 belongs to another user (uid 0)", "sudo"},
        {"2", OTHER, NONE, 0, ACCESS_USER_MODE, 8, EACCES, "wants the capability CAP_PERFMON",
         "sudo"},
        {"-1", OTHER, NONE, 0, ACCESS_CPU_WIDE, 0, EACCES, "wants the capability CAP_PERFMON",
         "sudo"},
        {"3", DEBIAN, ALL, 0, ACCESS_CPU_WIDE, 0, EACCES, "SELinux", "dmesg"},
    };

    put("/proc/self/uid_map", "         0          0 4294967295");
    for (size_t i = 0; i < ARRAY_LENGTH(denials); i++)
        expect(&denials[i]);
}

UNIT_TEST(root_in_a_user_namespace_has_no_capabilities)
{
    put("/proc/self/uid_map", "         0       1000          1");
    expect(&(struct denial){"2", OTHER, ALL, 0, ACCESS_CPU_WIDE, 0, EACCES, "user namespace",
                            "on the host with: " SYSCTL "0"});
}

UNIT_TEST(a_sysroot_allows_everything)
{
    bool allowed = false;

    put("/proc/self/status", "CapEff:\t" NONE);
    put("/proc/sys/kernel/perf_event_paranoid", "3");
    assert_ok(machine_allows(machine, ACCESS_RAW_TRACEPOINTS, &allowed));
    assert_true(allowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(tells_the_causes_apart),
        TREE_TEST(root_in_a_user_namespace_has_no_capabilities),
        TREE_TEST(a_sysroot_allows_everything),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
