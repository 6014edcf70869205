/* A file or pipe that is read from start to end, through a window. */
#ifndef CORE_REPLAY_PERFDATA_INPUT_H
#define CORE_REPLAY_PERFDATA_INPUT_H

#include <signal.h>

#include "base/error.h"
#include "lib/buffer.h"

/* The most that input_need can be asked for: more than any record. */
#define INPUT_NEED_LIMIT (64 << 10)

struct input {
    const char *name; /* for messages */
    int fd;
    bool is_seekable;
    bool is_directory;
    uint64_t size;            /* if it is seekable */
    uint64_t written_unix_ns; /* likewise */
    /* Once this is set, reading fails with the code EINTR. May be NULL. */
    const volatile sig_atomic_t *stop;
    /* Called before each read that may block. May be NULL. */
    void (*before_wait)(void *context);
    void *context;

    uint64_t offset; /* of the next byte */
    const uint8_t *next;
    size_t available;
    uint8_t *window;
};

/* "-" is standard input. The path must outlive the input. Close it even after a failure. */
struct perfrig_error *input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Makes `size` bytes available, or all that are left. */
struct perfrig_error *input_need(struct input *input, size_t size);
/* Makes the bytes up to and with the first of that value available. *size is 0 if none is near. */
struct perfrig_error *input_need_byte(struct input *input, uint8_t byte, size_t *size);
/* Steps over available bytes, which last until the next input_need. */
void input_advance(struct input *input, size_t size);
/* Steps over up to `size` bytes, which it appends to `kept` unless that is NULL. */
struct perfrig_error *input_skip(struct input *input, uint64_t size, struct buffer *kept);

/* Copies a pipe to a temporary file, to make it seekable. Nothing must have been stepped over. */
struct perfrig_error *input_spool(struct input *input);
/* These need a seekable input. Seeking gives up the window's memory. */
void input_seek(struct input *input, uint64_t offset);
struct perfrig_error *input_read_at(const struct input *input, uint64_t offset, void *bytes,
                                    size_t size);

/* PERFRIG_BAD_INPUT, with the input's name and that offset. */
struct perfrig_error *input_damage(const struct input *input, uint64_t offset, const char *format,
                                   ...) PRINTF(3, 4) NEVER_NULL;
/* Adds them to an error about the bytes there; other errors pass unchanged. */
struct perfrig_error *input_locate(const struct input *input, uint64_t offset,
                                   struct perfrig_error *error);

#endif
