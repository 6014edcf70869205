/* Reads a job file's text. */
#ifndef CORE_JOB_READER_H
#define CORE_JOB_READER_H

#include "job/document.h"

/* Its `include` keys are left as they are. */
struct perfrig_error *document_read_text(struct document *document, const char *path,
                                         const struct buffer *text);

#endif
