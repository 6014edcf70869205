/* The table of module-zstd.so. */
#ifndef CORE_REPLAY_PERFDATA_ZSTD_MODULE_H
#define CORE_REPLAY_PERFDATA_ZSTD_MODULE_H

#include <stddef.h>

struct zstd_module {
    void *(*open)(void); /* NULL without memory */
    void (*close)(void *stream);
    /*
     * Takes what it can of the input and gives what fits of the output, and sets both sizes to
     * those amounts. Returns 0, ENOMEM, or EINVAL with *reason set.
     */
    int (*inflate)(void *stream, const void *input, size_t *input_size, void *output,
                   size_t *output_size, const char **reason);
};

#endif
