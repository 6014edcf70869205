/* Applies -e, -o, -s and -- COMMAND to a job's document. */
#ifndef CORE_JOB_REQUEST_H
#define CORE_JOB_REQUEST_H

#include "job/document.h"

/* The job file with the command line's changes. */
struct perfrig_error *document_from_request(struct document *document,
                                            const struct job_request *request);
/* Adds a section as `-o TEXT` does. */
struct perfrig_error *document_add_sink(struct document *document, const char *text);

#endif
