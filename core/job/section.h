/* Reads a section by the key table. */
#ifndef CORE_JOB_SECTION_H
#define CORE_JOB_SECTION_H

#include "job/document.h"

/* Parses every key into the draft of the section's kind, with the defaults of those not given. */
struct perfrig_error *builder_read(struct builder *builder, const struct section *section,
                                   void *draft);
/* Appends an entry's value, or its list items, with variables expanded and quotes taken off. */
struct perfrig_error *builder_items(struct builder *builder, const struct entry *entry,
                                    string_list *items);

#endif
