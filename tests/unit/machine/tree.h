/* A sysroot in a temporary folder, made anew for each test. */
#ifndef TESTS_UNIT_MACHINE_TREE_H
#define TESTS_UNIT_MACHINE_TREE_H

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "../unit.h"
#include "lib/file.h"
#include "machine/machine.h"

static char tree_root[PATH_MAX / 2];
static struct machine *machine;

static inline void put(const char *name, const char *text)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s%s", tree_root, name);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

static inline int make_tree(void **state)
{
    (void)state;
    snprintf(tree_root, sizeof(tree_root), "%s/perfrig-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(tree_root));
    put("/sys/empty", "");
    assert_ok(machine_open(tree_root, &machine));
    return 0;
}

static inline int remove_tree(void **state)
{
    (void)state;
    machine_close(machine);
    return file_remove_tree(tree_root);
}

#define TREE_TEST(name) cmocka_unit_test_setup_teardown(name, make_tree, remove_tree)

#endif
