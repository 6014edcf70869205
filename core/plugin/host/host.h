/* Makes a plugin's instances, each with the host's table of services. */
#ifndef CORE_PLUGIN_HOST_HOST_H
#define CORE_PLUGIN_HOST_HOST_H

#include "plugin/host/instance.h"

/* Loads the file and checks the section's options. */
struct perfrig_error *instance_new(const struct services *services, enum perfrig_plugin_kind kind,
                                   const char *path, const struct job_plugin *section,
                                   struct instance **instance);
/* Calls the plugin's open, unless that has succeeded before. */
struct perfrig_error *instance_open(struct instance *instance);
void instance_free(struct instance *instance);

#endif
