/* The files that `perfrig trend` was given, or finds in the folders that it was given. */
#ifndef CORE_TREND_FILES_H
#define CORE_TREND_FILES_H

#include "base/error.h"
#include "lib/vec.h"

/* `obstacle` is NULL, or says why the file cannot be read. */
typedef struct perfrig_error *trend_file_fn(void *context, const char *path, const char *obstacle);

/* Visits each file once, however many names it has. A given path that is missing is an error. */
struct perfrig_error *trend_visit_files(const string_list *paths, trend_file_fn *visit,
                                        void *context);

#endif
