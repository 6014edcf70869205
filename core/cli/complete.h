/* The words that a shell may offer, one a line. */
#ifndef CORE_CLI_COMPLETE_H
#define CORE_CLI_COMPLETE_H

#include "cli/topics.h"

/* `what` is the value of --complete. Only words that start with `typed` are printed. */
struct perfrig_error *complete(const topic_list *topics, const char *what, const char *typed);

#endif
