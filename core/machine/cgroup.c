/* Finds a cgroup in the hierarchy that the kernel counts events by. */
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "machine/sysroot.h"

struct hierarchy {
    char root[PATH_MAX];    /* "" if none is mounted */
    char foreign[PATH_MAX]; /* a version 1 hierarchy of other controllers that holds the folder */
};

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return !strncmp(path, folder, length) && (!path[length] || path[length] == '/');
}

/* The controller is in version 2's hierarchy, unless a version 1 mount has taken it. */
static void find_hierarchy(const struct machine *machine, const char *cgroup,
                           struct hierarchy *found)
{
    char path[PATH_MAX], texts[2 * PATH_MAX];
    FILE *mounts = machine_path(machine, "/proc/mounts", path) ? setmntent(path, "re") : NULL;
    struct mntent mount;

    if (!mounts) {
        snprintf(found->root, PATH_MAX, "/sys/fs/cgroup");
        return;
    }
    while (getmntent_r(mounts, &mount, texts, sizeof(texts))) {
        bool is_version_1 = !strcmp(mount.mnt_type, "cgroup");

        if (is_version_1 ? hasmntopt(&mount, "perf_event") != NULL
                         : !strcmp(mount.mnt_type, "cgroup2") && !found->root[0])
            snprintf(found->root, PATH_MAX, "%s", mount.mnt_dir);
        else if (is_version_1 && is_within(cgroup, mount.mnt_dir))
            snprintf(found->foreign, PATH_MAX, "%s", mount.mnt_dir);
    }
    endmntent(mounts);
}

static bool has_entry(const struct machine *machine, const char *folder, const char *name)
{
    char path[PATH_MAX], full[PATH_MAX];

    return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX &&
           machine_path(machine, path, full) && !access(full, F_OK);
}

struct perfrig_error *machine_cgroup_folder(struct machine *machine, const char *cgroup,
                                            const char **folder)
{
    MACHINE_LOCK(machine);
    struct hierarchy hierarchy = {0};

    find_hierarchy(machine, cgroup, &hierarchy);
    if (!hierarchy.root[0])
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "no cgroup hierarchy with the "
                                                           "perf_event controller is mounted"),
                            "sudo mount -t cgroup2 none /sys/fs/cgroup");
    if (hierarchy.foreign[0])
        return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                      "the hierarchy at %s lacks the perf_event controller",
                                      hierarchy.foreign),
                            "name a cgroup under %s", hierarchy.root);

    if (is_within(cgroup, hierarchy.root) || has_entry(machine, cgroup, "cgroup.procs"))
        *folder = arena_strdup(&machine->arena, cgroup);
    else
        *folder =
            arena_printf(&machine->arena, "%s/%s", hierarchy.root, cgroup + strspn(cgroup, "/"));
    TRY_ALLOC(*folder);
    /* Snapshots leave cgroups out. */
    if (!machine_is_live(machine) || has_entry(machine, *folder, "."))
        return NULL;
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "there is no cgroup %s", *folder),
                        "/proc/PID/cgroup gives the path of a process's cgroup");
}
