/* Finds and loads plugins, and makes their instances. */
#ifndef CORE_PLUGIN_REGISTRY_H
#define CORE_PLUGIN_REGISTRY_H

#include <perfrig/pmu.h>
#include <perfrig/sink.h>

#include "base/control.h"
#include "job/job.h"
#include "machine/machine.h"

struct registry;

/* What the host's services draw on. All of it outlives the registry. */
struct services {
    const struct job *job;
    struct machine *machine;
    struct notices *notices;
    const struct control *control; /* NULL unless the run is live */
};

/* Checks the job's [pmu] sections. Without a job there are none, and no plugin_path. */
struct perfrig_error *registry_open(const struct services *services, struct registry **registry);
/* Closes the backends. Sinks must be closed before. */
void registry_close(struct registry *registry);
const struct services *registry_services(const struct registry *registry);
/* Refuses any sink whose path leads to this file, which is being read. */
struct perfrig_error *registry_protect_input(struct registry *registry, const char *path);

struct backend {
    const char *name;
    struct perfrig_pmu calls; /* zero where the plugin's table was shorter */
    void *self;
};

/* The instance for [pmu NAME], or else of pmu-NAME.so, made once; NULL if there is neither. */
struct perfrig_error *registry_backend(struct registry *registry, const char *name,
                                       const struct backend **backend);

/*
 * A backend's answer, checked, with its texts in the arena. Scale, width, weight and instance have
 * their defaults filled in; a missing unit or how is "". read_every_ns is as the backend gave it.
 */
struct perfrig_resolution {
    struct arena *arena;
    const struct backend *backend;
    struct perfrig_event event; /* its kind is 0 for "not mine" */
    VEC(struct perfrig_source) sources;
};

struct perfrig_error *backend_resolve(const struct backend *backend,
                                      const struct perfrig_spec *spec, struct arena *arena,
                                      struct perfrig_resolution *resolution);

/* An instance of a sink. */
struct sink {
    const char *name;
    struct perfrig_sink calls; /* zero where the plugin's table was shorter */
    void *self;
    uint32_t needs;
    bool is_per_dump;  /* its path has %n: start and finish its output once for each dump */
    bool takes_stdout; /* in a live run, with output that nothing may be mixed into */
    /* Sinks that need symbols are served from this; the stream sets it before begin. */
    struct symbols *symbols;
};

/* Loads the plugin and checks its options. No file is touched yet. */
struct perfrig_error *sink_open(struct registry *registry, const struct job_plugin *section,
                                struct sink **sink);
/* Opens its output, with the path's % codes filled in from the origin and the dump's number. */
struct perfrig_error *sink_start_output(struct sink *sink, const struct perfrig_origin *origin,
                                        uint64_t dump_number);
/* Call it with what each callback returned: adds any failed write, and the sink's name. */
struct perfrig_error *sink_outcome(struct sink *sink, struct perfrig_error *returned);
/* Sends on what a stream has written so far. */
struct perfrig_error *sink_flush(struct sink *sink);
/* Flushes, and puts a document in its place. */
struct perfrig_error *sink_finish_output(struct sink *sink);
/* Discards a document that was not finished. */
void sink_close(struct sink *sink);

#endif
