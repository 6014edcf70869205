/* The one function that a bundled plugin exports. */
#ifndef COMMON_ENTRY_H
#define COMMON_ENTRY_H

#include <perfrig/plugin.h>

/* The kind is PMU or SINK. The rest are members of struct perfrig_plugin. */
#define PLUGIN_ENTRY(kind, ...)                                                                    \
    const struct perfrig_plugin *perfrig_plugin_entry(void)                                        \
    {                                                                                              \
        static const struct perfrig_plugin plugin = {PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_##kind),   \
                                                     .version = PERFRIG_VERSION, __VA_ARGS__};     \
        return &plugin;                                                                            \
    }

#endif
