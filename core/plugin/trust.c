#include "plugin/trust.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "lib/file.h"

#define OVERFLOW_UID 65534
#define ENTRY_ROOM 4096

/* Root stands in for whichever of them there is none of. */
struct trusted {
    uid_t behind_sudo;
    uid_t binary_owner;
};

bool trust_is_elevated(void)
{
    return getauxval(AT_SECURE);
}

static bool has_privileges(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return geteuid() == 0 || trust_is_elevated() || syscall(SYS_capget, &header, sets) ||
           sets[0].permitted || sets[1].permitted;
}

static struct trusted find_trusted(void)
{
    const char *sudo_uid = getuid() == 0 ? secure_getenv("SUDO_UID") : NULL;
    struct stat binary;

    return (struct trusted){
        .behind_sudo = sudo_uid ? (uid_t)strtoul(sudo_uid, NULL, 10) : 0,
        .binary_owner = stat("/proc/self/exe", &binary) ? 0 : binary.st_uid,
    };
}

/*
 * In a user namespace, the real root's files show the overflow owner. Privileges there give
 * nothing over an owner who is outside it.
 */
static bool is_outside_namespace(uid_t user)
{
    LOCAL_BUFFER(map);

    if (user != OVERFLOW_UID || file_read("/proc/self/uid_map", 1 << 16, &map))
        return false;
    for (char *next = map.data; next[strspn(next, " \n")];) {
        unsigned long long fields[3];

        for (size_t i = 0; i < ARRAY_LENGTH(fields); i++)
            fields[i] = strtoull(next, &next, 10);
        if (!fields[2] || (user >= fields[0] && user - fields[0] < fields[2]))
            return false;
    }
    return true;
}

static bool trusts_user(const struct trusted *trusted, uid_t user)
{
    return user == 0 || user == trusted->behind_sudo || user == trusted->binary_owner ||
           is_outside_namespace(user);
}

/* Many systems give each user a group of their own, and let it write to all their files. */
static bool trusts_group(const struct trusted *trusted, gid_t id)
{
    char group_room[ENTRY_ROOM], user_room[ENTRY_ROOM];
    struct group group_entry, *group = NULL;
    struct passwd user_entry, *user = NULL;

    getgrgid_r(id, &group_entry, group_room, sizeof(group_room), &group);
    if (!group)
        return false;
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, group->gr_name) != 0)
            return false;
    getpwnam_r(group->gr_name, &user_entry, user_room, sizeof(user_room), &user);
    return user && user->pw_gid == id && trusts_user(trusted, user->pw_uid);
}

static bool others_can_write(const struct trusted *trusted, const char *path,
                             const struct stat *status)
{
    if (S_ISDIR(status->st_mode) && (status->st_mode & S_ISVTX))
        return false;
    if (status->st_mode & S_IWOTH)
        return true;
    /* With an access list, the group's bits are the most that it grants anyone. */
    return (status->st_mode & S_IWGRP) && (getxattr(path, "system.posix_acl_access", NULL, 0) > 0 ||
                                           !trusts_group(trusted, status->st_gid));
}

/*
 * Whoever owns a folder above the binary owns that in effect, as when root builds in a user's
 * checkout. Not so for an elevated one, whose replacement would have no privileges.
 */
static bool is_above_binary(const char *path)
{
    char binary[PATH_MAX];
    size_t length = strlen(path);

    return !trust_is_elevated() && realpath("/proc/self/exe", binary) &&
           !strncmp(binary, path, length) && binary[length] == '/';
}

static struct perfrig_error *check_entry(const struct trusted *trusted, const char *path)
{
    struct stat status;

    if (lstat(path, &status))
        return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot look at %s", path);
    if (!trusts_user(trusted, status.st_uid) && !is_above_binary(path))
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE,
                      "perfrig has privileges, and user %u, who owns %s, could replace it",
                      status.st_uid, path),
            "move the plugin to a folder that root owns, or run without privileges");
    if (!S_ISLNK(status.st_mode) && others_can_write(trusted, path, &status))
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE,
                      "perfrig has privileges, and others could replace it by writing to %s", path),
            "chmod go-w %s", path);
    return NULL;
}

/* Checks an absolute path, and each folder on the way to it. */
static struct perfrig_error *check_all_of(const struct trusted *trusted, const char *path)
{
    AUTO_FREE char *part = strdup(path);

    TRY_ALLOC(part);
    for (char *slash; (slash = strrchr(part, '/')); *slash = '\0')
        TRY(check_entry(trusted, part));
    return check_entry(trusted, "/");
}

struct perfrig_error *trust_check(const char *path, const char *real)
{
    LOCAL_BUFFER(found);

    if (!has_privileges())
        return NULL;

    struct trusted trusted = find_trusted();
    TRY(check_all_of(&trusted, real));
    if (!strcmp(path, real))
        return NULL;

    /* Whoever can change a link on the way chooses which of root's libraries is run. */
    if (path[0] != '/') {
        AUTO_FREE char *current = getcwd(NULL, 0);

        if (!current)
            return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot find the current folder");
        buffer_printf(&found, "%s/", current);
    }
    buffer_puts(&found, path);
    TRY_ALLOC(!found.failed);
    return check_all_of(&trusted, found.data);
}
