/* Every plugin that can be found, for `perfrig list`. */
#ifndef CORE_PLUGIN_CATALOG_H
#define CORE_PLUGIN_CATALOG_H

#include "plugin/options.h"
#include "plugin/registry.h"

struct plugin_info {
    enum perfrig_plugin_kind kind;
    const char *name; /* as a job names it */
    const char *path;
    const char *version; /* "" if unknown, like the description */
    const char *description;
    option_list options;
    const char *unavailable; /* why it cannot be used; NULL if it can */
    const char *remedy;      /* may be NULL */
};
typedef VEC(struct plugin_info) plugin_info_list;

/* Loads and tries each one: backends, then sinks, in search order. It lasts as the registry. */
struct perfrig_error *catalog_list(struct registry *registry, plugin_info_list *plugins);
/* "text", "bool", "integer", "duration", "size" or "choice". */
const char *catalog_option_type(const struct perfrig_option *option);

#endif
