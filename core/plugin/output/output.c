#include "plugin/output/output.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "plugin/output/output_io.h"
#include "plugin/output/temporary.h"

#define BUFFER_SIZE ((size_t)256 * 1024)

enum output_mode {
    MODE_OFF,
    MODE_DIRECT,  /* a stream, a device or a pipe: written as it comes */
    MODE_REPLACE, /* a document: a temporary file, then renamed */
    MODE_HELD, /* a document that is appended, or cannot be renamed: kept in memory until whole */
};

struct output {
    const struct services *services;
    locale_t c_locale;
    char *buffer;
    size_t capacity;

    /* From start to finish. */
    struct output_state {
        enum output_mode mode;
        const struct destination *destination;
        struct perfrig_output_info info;
        int fd;
        int failure;
        size_t length;    /* in the buffer */
        uint64_t drained; /* before the buffer */
        bool append;
        bool is_unused; /* the file was opened in place, and still is as it was */
        bool was_published;
    } now;
    char temporary[PATH_MAX];
};

struct output *output_new(const struct services *services)
{
    struct output *output = calloc(1, sizeof(*output));

    if (!output || !(output->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0))) {
        free(output);
        return NULL;
    }
    output->services = services;
    output->now.fd = -1;
    return output;
}

static bool is_writable(const struct output *output)
{
    return output->now.mode != MODE_OFF && !output->now.failure;
}

/* Keeps the first failure. True if there has been none. */
static bool note(struct output *output, int code)
{
    if (!output->now.failure)
        output->now.failure = code;
    return !output->now.failure;
}

struct perfrig_error *output_failure(const struct output *output)
{
    const struct output_state *now = &output->now;

    if (now->failure == IO_IN_USE)
        return error_remedy(error_new(PERFRIG_SYSTEM_ERROR, "another program is writing %s",
                                      now->destination->shown),
                            "wait for it, or give each run a path of its own");
    if (now->failure == IO_REMOVED)
        return error_remedy(error_new(PERFRIG_SYSTEM_ERROR,
                                      "%s was removed or replaced while it was being written",
                                      now->destination->shown),
                            "give it a path that nothing else touches");
    return now->failure ? destination_error(now->destination, now->failure) : NULL;
}

static void discard_temporary(struct output *output)
{
    if (output->now.mode == MODE_REPLACE)
        temporary_close(output->temporary, &output->now.fd);
}

static int open_in_place(struct output_state *now, enum output_mode mode)
{
    const struct destination *destination = now->destination;
    int code = destination_make_folders(destination);

    if (code)
        return code;
    now->fd =
        open(destination->path,
             O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | (now->append ? O_APPEND : 0), 0666);
    if (now->fd < 0)
        return errno;
    code = io_lock(now->fd, now->append);
    now->mode = mode;
    now->is_unused = !code;
    return code;
}

/*
 * The temporary file made here only proves that one can be. The real one comes as late as
 * possible, since the workload may see it, or remove its folder.
 */
static int open_document(struct output *output)
{
    struct output_state *now = &output->now;
    const struct destination *destination = now->destination;

    if (now->append || !temporary_can_replace(destination))
        return open_in_place(now, MODE_HELD);
    if (destination->exists && faccessat(AT_FDCWD, destination->path, W_OK, AT_EACCESS))
        return errno;
    if (destination->exists && io_lock_state(AT_FDCWD, destination->path) == IO_LOCKED)
        return IO_IN_USE;

    now->mode = MODE_REPLACE;
    int code = temporary_open(destination, output->temporary, &now->fd);
    discard_temporary(output);
    return code == EACCES && destination->exists ? open_in_place(now, MODE_HELD) : code;
}

static int open_destination(struct output *output, bool is_stream)
{
    struct output_state *now = &output->now;
    const struct destination *destination = now->destination;

    if (destination->kind == DESTINATION_FILE)
        return is_stream ? open_in_place(now, MODE_DIRECT) : open_document(output);
    now->mode = MODE_DIRECT;
    if (destination->kind == DESTINATION_SPECIAL)
        return io_open_special(destination, output->services, &now->fd);
    now->fd = fcntl(destination->descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return now->fd < 0 ? errno : 0;
}

static bool wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return !(no_colour && *no_colour) && !(terminal && !strcmp(terminal, "dumb"));
}

struct perfrig_error *output_start(struct output *output, const struct destination *destination,
                                   bool is_stream, bool append)
{
    struct output_state *now = &output->now;
    bool is_file = destination->kind == DESTINATION_FILE;

    *now = (struct output_state){.destination = destination, .fd = -1, .append = append};
    now->info.is_absent = destination->kind == DESTINATION_NONE;
    if (now->info.is_absent || !note(output, open_destination(output, is_stream)))
        return output_failure(output);

    now->info.is_terminal = !is_file && isatty(now->fd);
    now->info.use_colour = now->info.is_terminal && wants_colour();
    now->info.is_seekable = is_file && !append;
    now->info.has_content =
        append && S_ISREG(destination->status.st_mode) && destination->status.st_size > 0;
    if (is_file && now->info.has_content && !io_ends_in_newline(destination))
        output_write(output, "\n", 1);
    return output_failure(output);
}

const struct perfrig_output_info *output_info(struct output *output)
{
    struct output_state *now = &output->now;
    struct winsize window;

    if (now->info.is_terminal && !ioctl(now->fd, TIOCGWINSZ, &window))
        now->info.columns = window.ws_col;
    return &now->info;
}

static int make_file_ready(struct output *output)
{
    struct output_state *now = &output->now;

    if (now->mode == MODE_REPLACE && now->fd < 0)
        return temporary_open(now->destination, output->temporary, &now->fd);
    if (now->is_unused && !now->append) {
        off_t size = lseek(now->fd, 0, SEEK_END);

        /* Not an empty file, since ext4 writes out a truncated one as it is closed. */
        if (size < 0 || (size && (ftruncate(now->fd, 0) || lseek(now->fd, 0, SEEK_SET))))
            return errno;
    }
    now->is_unused = false;
    return 0;
}

static void put_out(struct output *output, const void *bytes, size_t size)
{
    if (note(output, make_file_ready(output)) && size)
        note(output, io_write(output->now.fd, bytes, size, AT_POSITION));
    output->now.drained += size;
}

static void drain(struct output *output)
{
    put_out(output, output->buffer, output->now.length);
    output->now.length = 0;
}

/* Others may append to the same file, so a write ends with a line where it can. */
static void drain_lines(struct output *output)
{
    struct output_state *now = &output->now;
    const char *last = now->append ? memrchr(output->buffer, '\n', now->length) : NULL;
    size_t size = last ? (size_t)(last + 1 - output->buffer) : now->length;

    put_out(output, output->buffer, size);
    now->length -= size;
    memmove(output->buffer, output->buffer + size, now->length);
}

static bool make_room(struct output *output, size_t size)
{
    struct output_state *now = &output->now;

    if (output->capacity - now->length < size && now->length && now->mode != MODE_HELD)
        drain_lines(output);
    if (now->failure || output->capacity - now->length >= size)
        return !now->failure;

    size_t capacity = MAX(BUFFER_SIZE, MAX(2 * output->capacity, now->length + size));
    char *buffer = realloc(output->buffer, capacity);
    if (!buffer)
        return note(output, ENOMEM);
    output->buffer = buffer;
    output->capacity = capacity;
    return true;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    struct output_state *now = &output->now;

    if (!is_writable(output) || !size)
        return;
    if (size >= BUFFER_SIZE / 4 && now->mode != MODE_HELD && !now->append) {
        drain(output);
        put_out(output, bytes, size);
    } else if (make_room(output, size)) {
        memcpy(output->buffer + now->length, bytes, size);
        now->length += size;
    }
}

void output_print(struct output *output, const char *format, va_list args)
{
    struct output_state *now = &output->now;

    if (!is_writable(output))
        return;

    locale_t before = uselocale(output->c_locale);
    for (size_t needed = 1; make_room(output, needed);) {
        size_t room = output->capacity - now->length;
        va_list copy;

        va_copy(copy, args);
        int length = vsnprintf(output->buffer + now->length, room, format, copy);
        va_end(copy);
        needed = (size_t)length + 1;
        if (length < 0) {
            note(output, errno);
        } else if (needed <= room) {
            now->length += (size_t)length;
            break;
        }
    }
    uselocale(before);
}

void output_write_at(struct output *output, uint64_t offset, const void *bytes, size_t size)
{
    struct output_state *now = &output->now;
    uint64_t end = now->drained + now->length;

    if (!is_writable(output) || !size)
        return;
    if (!now->info.is_seekable || offset > end || size > end - offset) {
        note(output, now->info.is_seekable ? EINVAL : ESPIPE);
    } else if (offset >= now->drained) {
        memcpy(output->buffer + (offset - now->drained), bytes, size);
    } else {
        /* A header must not be in the file before the data that it describes. */
        drain(output);
        if (!now->failure)
            note(output, io_write(now->fd, bytes, size, (off_t)offset));
    }
}

void output_flush(struct output *output)
{
    if (is_writable(output) && output->now.mode == MODE_DIRECT)
        drain(output);
}

static void replace_file(struct output *output)
{
    struct output_state *now = &output->now;

    drain(output);
    if (!now->failure)
        note(output, temporary_publish(now->destination, output->temporary, now->fd));
    discard_temporary(output);
}

static void write_held(struct output *output)
{
    struct output_state *now = &output->now;
    off_t start = now->append ? lseek(now->fd, 0, SEEK_END) : 0;

    now->is_unused = true;
    drain(output);
    if (now->failure && start >= 0)
        note(output, ftruncate(now->fd, start) ? errno : 0);
}

void output_publish(struct output *output)
{
    struct output_state *now = &output->now;

    if (!is_writable(output) || now->mode == MODE_DIRECT) {
        output_flush(output);
        return;
    }
    if (now->mode == MODE_REPLACE)
        replace_file(output);
    else
        write_held(output);
    now->drained = 0;
    now->was_published = true;
}

bool output_would_replace(const struct output *output)
{
    const struct output_state *now = &output->now;

    return now->mode != MODE_OFF && now->destination->kind == DESTINATION_FILE &&
           now->destination->status.st_size && !now->append && !now->was_published &&
           (now->mode == MODE_REPLACE || now->is_unused);
}

static void release_file(struct output *output)
{
    struct output_state *now = &output->now;

    discard_temporary(output);
    note(output, io_close(&now->fd));
    if (now->is_unused && !now->destination->exists)
        unlink(now->destination->path);
    now->is_unused = false;
    now->mode = MODE_OFF;
}

struct perfrig_error *output_finish(struct output *output)
{
    struct output_state *now = &output->now;

    if (!now->was_published || now->length || now->drained)
        output_publish(output);
    if (now->destination->kind == DESTINATION_FILE && io_is_removed(now->fd))
        note(output, IO_REMOVED);
    release_file(output);
    return output_failure(output);
}

void output_free(struct output *output)
{
    if (!output)
        return;
    /* The buffer may hold the rest of a line whose start is in the file. */
    if (output->now.drained)
        output_flush(output);
    release_file(output);
    freelocale(output->c_locale);
    free(output->buffer);
    free(output);
}
