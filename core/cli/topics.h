/* All that `perfrig help` can describe, from the tables that drive parsing. */
#ifndef CORE_CLI_TOPICS_H
#define CORE_CLI_TOPICS_H

#include "cli/inventory.h"
#include "job/keys.h"

enum topic_kind {
    TOPIC_COMMAND,
    TOPIC_JOB,
    TOPIC_SECTION,
    TOPIC_PLUGIN,
    /* These two are what -s can set. */
    TOPIC_KEY,
    TOPIC_OPTION,
};

/* Only the members of its kind are set. */
struct topic {
    enum topic_kind kind;
    const char *name;      /* "repeat", which others may have too */
    const char *full_name; /* "run.repeat", "sink.csv", "job.profile" */
    const struct cli_command *command;
    const struct listed_job *job;
    enum kind_id section; /* also of a key */
    const struct key *key;
    const struct plugin_info *plugin; /* also of an option */
    const struct perfrig_option *option;
};
typedef VEC(struct topic) topic_list;

/* Each key or option follows its section or plugin. They last as long as the inventory. */
struct perfrig_error *topics_find(struct inventory *inventory, topic_list *topics);
/* The values of a key or an option, as "a|b/alias"; or else a word such as "DURATION". */
const char *topic_form(const struct topic *topic);

static inline bool topic_is_setting(const struct topic *topic)
{
    return topic->kind >= TOPIC_KEY;
}

#endif
