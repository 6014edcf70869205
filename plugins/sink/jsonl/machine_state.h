/* A sample's registers and branch stack. */
#ifndef SINK_JSONL_MACHINE_STATE_H
#define SINK_JSONL_MACHINE_STATE_H

#include "common/render/write.h"

enum architecture {
    ARCHITECTURE_OTHER,
    ARCHITECTURE_X86,
    ARCHITECTURE_ARM,
    ARCHITECTURE_ARM64,
    ARCHITECTURE_POWERPC,
};

/* From a name as uname -m gives it. */
enum architecture architecture_named(const char *name);
void add_registers(struct buffer *text, const char *key, enum architecture architecture,
                   const struct perfrig_registers *registers);
void add_branches(struct buffer *text, const struct perfrig_sample *sample);

#endif
