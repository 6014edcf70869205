#include "job/inputs.h"

#include <stdio.h>
#include <string.h>

bool path_leads_to(const char *path, const struct stat *file)
{
    struct stat status;

    return path && S_ISREG(file->st_mode) && !stat(path, &status) &&
           status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

bool workload_names_file(const struct job_workload *workload, const struct stat *file)
{
    for (const char *const *word = workload->argv; word && *word; word++) {
        const char *equals = strchr(*word, '='), *paths[] = {*word, equals ? equals + 1 : *word};

        for (size_t i = 0; i < 1u + !!equals; i++) {
            char path[PATH_MAX];
            bool is_in_cwd = workload->cwd && *paths[i] != '/';

            snprintf(path, sizeof(path), "%s%s%s", is_in_cwd ? workload->cwd : "",
                     is_in_cwd ? "/" : "", paths[i]);
            if (path_leads_to(path, file))
                return true;
        }
    }
    return false;
}
