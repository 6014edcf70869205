/* Prints what `perfrig help` says. */
#ifndef CORE_CLI_TOPIC_TEXT_H
#define CORE_CLI_TOPIC_TEXT_H

#include "cli/topics.h"

/* The topic is one of the list. */
struct perfrig_error *topic_describe(const topic_list *topics, const struct topic *topic);
struct perfrig_error *topics_describe_all(struct cli *cli, const topic_list *topics);

#endif
