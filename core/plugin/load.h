/* Loads a plugin's file and checks what it declares. */
#ifndef CORE_PLUGIN_LOAD_H
#define CORE_PLUGIN_LOAD_H

#include <errno.h>

#include <perfrig/pmu.h>
#include <perfrig/sink.h>

#include "plugin/options.h"

/* A plugin's tables at this version's sizes. Its code stays loaded, so its texts last. */
struct plugin {
    const char *path;
    struct perfrig_plugin descriptor;
    struct perfrig_pmu pmu;
    struct perfrig_sink sink;
    option_list options;
};

/* The code of an error that plugin_refusal made. */
#define PLUGIN_REFUSED ELIBBAD

/* For a plugin that breaks the ABI's rules, as against one whose device is absent. */
struct perfrig_error *plugin_refusal(const char *format, ...) PRINTF(1, 2) NEVER_NULL;

/* A refusal is PERFRIG_UNAVAILABLE, and names the file. */
struct perfrig_error *plugin_load(struct arena *arena, const char *path,
                                  enum perfrig_plugin_kind kind, struct plugin *plugin);

/* Copies a struct that another version laid out, and zeroes what that lacks. */
void plugin_copy_sized(void *ours, size_t our_size, const void *theirs, size_t their_size);
/* Does it set anything past the end that this version knows? */
bool plugin_sets_unknown(const void *theirs, size_t our_size, size_t their_size);

#endif
