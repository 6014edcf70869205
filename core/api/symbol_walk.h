/* Walks a recording's samples while following its tasks and mappings. */
#ifndef CORE_API_SYMBOL_WALK_H
#define CORE_API_SYMBOL_WALK_H

#include "replay/replay.h"
#include "symbols/symbols.h"

struct symbol_walk {
    /* The caller sets these two, and zeroes the rest. */
    struct perfrig_error *(*on_sample)(struct symbol_walk *walk,
                                       const struct perfrig_sample *sample);
    void *context;

    bool is_done; /* on_sample sets it to end the walk */
    struct symbols *symbols;
    struct notices notices;
    struct replay *replay;
    const char *path;
    bool has_begun;
    struct perfrig_error *error;
};

/* Close it even after an error. symfs may be NULL. */
struct perfrig_error *symbol_walk_run(struct symbol_walk *walk, const char *path,
                                      const char *symfs);
/* The thread's name, or NULL. */
struct perfrig_error *symbol_walk_comm(struct symbol_walk *walk,
                                       const struct perfrig_sample *sample, const char **comm);
void symbol_walk_close(struct symbol_walk *walk);

#endif
