/* Event specs in perf's syntax. */
#ifndef CORE_JOB_SPEC_H
#define CORE_JOB_SPEC_H

#include "lib/macros.h"

enum spec_modifier {
    SPEC_USER = 1 << 0,        /* u */
    SPEC_KERNEL = 1 << 1,      /* k */
    SPEC_HYPERVISOR = 1 << 2,  /* h */
    SPEC_NOT_IDLE = 1 << 3,    /* I */
    SPEC_GUEST = 1 << 4,       /* G */
    SPEC_HOST = 1 << 5,        /* H */
    SPEC_PINNED = 1 << 6,      /* D */
    SPEC_EXCLUSIVE = 1 << 7,   /* e */
    SPEC_SAMPLE_READ = 1 << 8, /* S */
};

#define PRECISE_MAX 4 /* :P, or `precise = max`: the highest level that the kernel takes */

struct spec {
    const char *text;   /* all of it, with any modifiers of its group */
    const char *pmu;    /* NULL for a bare name */
    const char *body;   /* between the slashes, or the bare name, without modifiers */
    unsigned modifiers; /* enum spec_modifier */
    unsigned precise;   /* 0 to 3, or PRECISE_MAX */
    const char *name;   /* from a name= term, which `body` then lacks; or NULL */
    const char *prefix; /* "uprobe" in uprobe:/bin/ls:main, a body that holds a path; or NULL */
    const char *filter; /* the kernel's, from its [event] section; or NULL */
};

struct arena;

/* Parses one event: no list, group or alternative. */
struct perfrig_error *spec_parse(struct arena *arena, const char *text, struct spec *spec);

/* Adds letters such as "uk", as from the group that the event is in. */
struct perfrig_error *spec_add_modifiers(struct arena *arena, struct spec *spec,
                                         const char *letters);

#endif
