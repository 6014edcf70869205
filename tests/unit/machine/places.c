/* Files, CPUs, cgroups and ranks. */
#include <errno.h>
#include <sys/utsname.h>

#include "tree.h"

static struct perfrig_error *append_name(void *names, const char *name)
{
    buffer_printf(names, "%s ", name);
    return NULL;
}

UNIT_TEST(reads_files_afresh_and_folders_in_natural_order)
{
    LOCAL_BUFFER(names);
    const char *first, *again;

    put("/sys/a/imc_10", "1");
    put("/sys/a/imc_2", "1");
    assert_ok(machine_list_folder(machine, "/sys/a", append_name, &names));
    assert_ok(machine_list_folder(machine, "/sys/absent", append_name, &names));
    assert_string_equal(buffer_text(&names), "imc_2 imc_10 ");

    assert_ok(machine_read_file(machine, "/sys/a/imc_2", &first));
    assert_ok(machine_read_file(machine, "/sys/a/imc_2", &again));
    assert_ptr_equal(first, again);
    put("/sys/a/imc_2", "2");
    assert_ok(machine_read_file(machine, "/sys/a/imc_2", &again));
    assert_string_equal(first, "1");
    assert_string_equal(again, "2");
    assert_ok(machine_read_file(machine, "/proc/version", &again));
    assert_true(!again && errno == ENOENT);
}

UNIT_TEST(refuses_a_folder_that_is_no_sysroot)
{
    struct machine *other;
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/sys", tree_root);
    assert_fails(machine_open(path, &other), PERFRIG_BAD_INPUT, "neither sys/ nor proc/");
    snprintf(path, sizeof(path), "%s/absent", tree_root);
    assert_fails(machine_open(path, &other), PERFRIG_BAD_INPUT, "No such file");
}

static void put_topology(int cpu, const char *name, const char *value)
{
    char path[128];

    snprintf(path, sizeof(path), MACHINE_CPUS "/cpu%d/topology/%s", cpu, name);
    put(path, value);
}

/* Each as CPU:SOCKET.CORE. */
static void expect_cpus(const char *expected)
{
    LOCAL_BUFFER(text);
    const struct perfrig_cpu *const *cpus;
    size_t count;

    assert_ok(machine_cpus(machine, &cpus, &count));
    for (size_t i = 0; i < count; i++)
        buffer_printf(&text, "%d:%d.%d ", cpus[i]->cpu, cpus[i]->socket, cpus[i]->core);
    assert_string_equal(buffer_text(&text), expected);
}

UNIT_TEST(takes_a_sparse_list_of_cpus)
{
    const struct perfrig_cpu *cpu;

    put(MACHINE_CPUS "/online", "1,4-5");
    put_topology(1, "physical_package_id", "-1");
    put_topology(5, "physical_package_id", "3");
    put_topology(5, "core_id", "8");
    expect_cpus("1:0.1 4:0.4 5:3.8 ");
    assert_ok(machine_cpu(machine, 5, &cpu));
    assert_int_equal(cpu->socket, 3);
    assert_ok(machine_cpu(machine, 2, &cpu));
    assert_null(cpu);
}

UNIT_TEST(keeps_apart_cores_that_share_an_id)
{
    put(MACHINE_CPUS "/online", "0-3");
    for (int cpu = 0; cpu < 4; cpu++) {
        put_topology(cpu, "core_id", "0");
        put_topology(cpu, "thread_siblings_list", cpu < 2 ? "0-1" : "2-3");
    }
    expect_cpus("0:0.0 1:0.0 2:0.2 3:0.2 ");
}

UNIT_TEST(finds_cpus_by_their_folders)
{
    put(MACHINE_CPUS "/cpu1/online", "0");
    put(MACHINE_CPUS "/cpu2/online", "1");
    put(MACHINE_CPUS "/cpufreq/boost", "1");
    put_topology(0, "core_id", "7");
    expect_cpus("0:0.7 2:0.2 ");
}

UNIT_TEST(finds_cpus_by_the_pmus_that_name_them)
{
    put(PERFRIG_PMU_FOLDER "/box/type", "9");
    put(PERFRIG_PMU_FOLDER "/box/cpumask", "0,28");
    expect_cpus("0:0.0 28:0.28 ");
}

UNIT_TEST(reads_an_x86_model)
{
    const struct perfrig_cpu_model *model;

    put("/proc/cpuinfo", "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\n"
                         "model name\t: Xeon: Gold\nmodel\t\t: 85\nstepping\t: 7\n"
                         "flags\t\t: fpu hypervisor\n\nprocessor\t: 1\nmodel\t\t: 1");
    assert_ok(machine_cpu_model(machine, &model));
    assert_string_equal(model->vendor, "GenuineIntel");
    assert_string_equal(model->name, "Xeon: Gold");
    assert_string_equal(model->arch, "x86_64");
    assert_true(model->family == 6 && model->model == 85 && model->stepping == 7);
    assert_true(model->is_guest);
}

UNIT_TEST(reads_an_arm_model)
{
    const struct perfrig_cpu_model *model;

    put("/proc/cpuinfo", "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd0c");
    assert_ok(machine_cpu_model(machine, &model));
    assert_string_equal(model->arch, "aarch64");
    assert_true(model->family == 0x41 && model->model == 0xd0c && !model->is_guest);
}

static void expect_cgroup(const char *given, const char *expected)
{
    const char *folder;

    assert_ok(machine_cgroup_folder(machine, given, &folder));
    assert_string_equal(folder, expected);
}

UNIT_TEST(finds_the_hierarchy_that_has_perf_events)
{
    const char *folder;

    put("/proc/mounts", "cgroup2 /my\\040groups cgroup2 rw 0 0\ncgroup /v1/cpu cgroup rw,cpu 0 0");
    expect_cgroup("web", "/my groups/web");
    expect_cgroup("/web", "/my groups/web");
    expect_cgroup("/my groups/web", "/my groups/web");
    assert_fails(machine_cgroup_folder(machine, "/v1/cpu/web", &folder), PERFRIG_BAD_INPUT,
                 "lacks the perf_event controller");
    put("/proc/mounts", "cgroup2 /v2 cgroup2 rw 0 0\ncgroup /v1/perf cgroup rw,perf_event 0 0");
    expect_cgroup("web", "/v1/perf/web");
    put("/proc/mounts", "proc /proc proc rw 0 0");
    assert_fails(machine_cgroup_folder(machine, "web", &folder), PERFRIG_UNAVAILABLE, "mount -t");
}

UNIT_TEST(describes_the_running_machine)
{
    struct perfrig_origin origin;
    struct machine *live;
    struct utsname names;

    assert_ok(machine_open(NULL, &live));
    assert_ok(machine_origin(live, &origin));
    assert_int_equal(uname(&names), 0);
    assert_string_equal(origin.hostname, names.nodename);
    assert_string_equal(origin.kernel, names.release);
    assert_int_equal(origin.cpu_count, sysconf(_SC_NPROCESSORS_ONLN));
    assert_true(origin.is_live);
    machine_close(live);
}

UNIT_TEST(takes_the_rank_from_the_launcher)
{
    static const struct {
        const char *environment;
        int rank, count;
    } cases[] = {
        {"", -1, 0},
        {"PMI_RANK=2 PMI_SIZE=4", 2, 4},
        {"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=8 PMIX_RANK=0", 0, 8},
        {"PMIX_RANK=3", 3, 0},
        {"PMIX_RANK=3 SLURM_PROCID=3 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=6 SLURM_NTASKS=9", 3, 6},
        {"SLURM_PROCID=0 SLURM_STEP_ID=1 SLURM_NTASKS=2", 0, 2},
        {"SLURM_PROCID=0 SLURM_JOB_ID=5 SLURM_NTASKS=2", -1, 0},
        {"SLURM_PROCID=0 SLURM_STEP_ID=4294967290 SLURM_NTASKS=2", -1, 0},
        {"PMI_RANK=5 PMI_SIZE=8 SLURM_PROCID=1 SLURM_STEP_ID=0 SLURM_NTASKS=2", 5, 8},
        {"PMI_RANK=1x PMI_SIZE=2", -1, 0},
        {"PMI_RANK=4 PMI_SIZE=2", 4, 0},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct perfrig_origin origin;
        char text[128], *rest = text;

        clearenv();
        snprintf(text, sizeof(text), "%s", cases[i].environment);
        while (rest && *rest)
            putenv(strsep(&rest, " "));
        assert_ok(machine_origin(machine, &origin));
        clearenv();
        assert_int_equal(origin.rank, cases[i].rank);
        assert_int_equal(origin.rank_count, cases[i].count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(reads_files_afresh_and_folders_in_natural_order),
        TREE_TEST(refuses_a_folder_that_is_no_sysroot),
        TREE_TEST(takes_a_sparse_list_of_cpus),
        TREE_TEST(keeps_apart_cores_that_share_an_id),
        TREE_TEST(finds_cpus_by_their_folders),
        TREE_TEST(finds_cpus_by_the_pmus_that_name_them),
        TREE_TEST(reads_an_x86_model),
        TREE_TEST(reads_an_arm_model),
        TREE_TEST(finds_the_hierarchy_that_has_perf_events),
        TREE_TEST(describes_the_running_machine),
        TREE_TEST(takes_the_rank_from_the_launcher),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
