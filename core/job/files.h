/* Finds job files, and follows their includes. */
#ifndef CORE_JOB_FILES_H
#define CORE_JOB_FILES_H

#include "job/document.h"

struct job_files {
    VEC(struct job_file *) seen;
    string_list paths; /* of those */
    unsigned depth;
};

/* Reads a file, or an installed job, with all that it includes. */
struct perfrig_error *document_read_file(struct document *document, struct job_files *files,
                                         const char *path);
/* Replaces its `include` keys with what the files hold. */
struct perfrig_error *document_include(struct document *document, struct job_files *files);
/* Gives a document that has no events those of the installed default job, and its metrics. */
struct perfrig_error *document_add_default_events(struct document *document);

#endif
