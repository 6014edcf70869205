/* perfrig doctor --verify: runs an installed job whose checks compare counts with known costs. */
#ifndef CORE_CLI_VERIFY_H
#define CORE_CLI_VERIFY_H

#include <jansson.h>

#include "cli/cli.h"
#include "measure/session.h"

struct verification {
    struct notices notices; /* apart from the command's, whose exit status they do not decide */
    struct job *job;
    struct session *session;
    const struct perfrig_results *results;
};

struct perfrig_error *verify_run(struct cli *cli, struct verification *verification);
void verify_close(struct verification *verification);

void verify_put(const struct perfrig_results *results);
/* NULL without memory. */
json_t *verify_json(const struct perfrig_results *results);
/* What the checks come to, with its exit status; NULL if every count is right. */
struct perfrig_error *verify_outcome(const struct perfrig_results *results);

#endif
