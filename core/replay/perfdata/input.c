#include "replay/perfdata/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/clock.h"
#include "lib/file.h"

/* Small enough to stay in the second-level cache between the read and the decoding. */
#define WINDOW_SIZE (3 * INPUT_NEED_LIMIT)

static struct perfrig_error *read_failure(const struct input *input, int code)
{
    return error_errno(PERFRIG_BAD_INPUT, code, "cannot read %s", input->name);
}

struct perfrig_error *input_open(struct input *input, const char *path)
{
    bool is_stdin = !strcmp(path, "-");
    struct stat status;

    *input = (struct input){.name = is_stdin ? "standard input" : path};
    input->fd =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (input->fd < 0 || fstat(input->fd, &status))
        return read_failure(input, errno);
    input->is_directory = S_ISDIR(status.st_mode);
    input->is_seekable = S_ISREG(status.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
    if (input->is_seekable) {
        input->size = (uint64_t)status.st_size;
        input->written_unix_ns =
            (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    }
    return NULL;
}

void input_close(struct input *input)
{
    if (input->name)
        close_fd(&input->fd);
    input_seek(input, 0);
}

/* Sets *size to what one read gave: 0 at the end. */
static struct perfrig_error *read_some(const struct input *input, uint64_t offset, void *bytes,
                                       size_t *size)
{
    ssize_t count = 0;

    if (input->before_wait && !input->is_seekable)
        input->before_wait(input->context);
    do {
        if (input->stop && *input->stop)
            return read_failure(input, EINTR);
        if (!input->is_seekable)
            count = read(input->fd, bytes, *size);
        else if (offset < input->size) /* a file that still grows is read as it was when opened */
            count =
                pread(input->fd, bytes, (size_t)MIN(*size, input->size - offset), (off_t)offset);
    } while (count < 0 && errno == EINTR);
    if (count < 0)
        return read_failure(input, errno);
    *size = (size_t)count;
    return NULL;
}

struct perfrig_error *input_need(struct input *input, size_t size)
{
    if (input->available >= size)
        return NULL;
    if (!input->window)
        TRY_ALLOC(input->window = malloc(WINDOW_SIZE));

    /* Records stay as well aligned as they are in the file. */
    uint8_t *start = input->window + input->offset % sizeof(uint64_t);
    if (input->available)
        memmove(start, input->next, input->available);
    input->next = start;
    for (size_t count = 1; count && input->available < size; input->available += count) {
        count = (size_t)(input->window + WINDOW_SIZE - start) - input->available;
        TRY(read_some(input, input->offset + input->available, start + input->available, &count));
    }
    return NULL;
}

struct perfrig_error *input_need_byte(struct input *input, uint8_t byte, size_t *size)
{
    const uint8_t *found = NULL;

    for (size_t searched = 0; !found && searched < INPUT_NEED_LIMIT; searched = input->available) {
        TRY(input_need(input, searched + 1));
        if (input->available == searched)
            break;
        found = memchr(input->next + searched, byte, input->available - searched);
    }
    *size = found ? (size_t)(found + 1 - input->next) : 0;
    return NULL;
}

void input_advance(struct input *input, size_t size)
{
    input->next += size;
    input->available -= size;
    input->offset += size;
}

struct perfrig_error *input_skip(struct input *input, uint64_t size, struct buffer *kept)
{
    if (input->is_seekable && !kept && size > input->available) {
        input->offset += MIN(size, input->size - MIN(input->offset, input->size));
        input->available = 0;
        return NULL;
    }
    for (size_t step = 1; size && step; size -= step) {
        TRY(input_need(input, 1));
        step = (size_t)MIN(size, input->available);
        if (kept)
            buffer_append(kept, input->next, step);
        TRY_ALLOC(!kept || !kept->failed);
        input_advance(input, step);
    }
    return NULL;
}

static struct perfrig_error *spool_failure(const struct input *input, int code)
{
    return error_remedy(
        error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot keep a temporary copy of %s", input->name),
        "give the file's name instead, or record with `perf record -o -`");
}

struct perfrig_error *input_spool(struct input *input)
{
    const char *folder = secure_getenv("TMPDIR");
    AUTO_CLOSE int copy =
        open(folder && *folder ? folder : P_tmpdir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

    if (copy < 0)
        return spool_failure(input, errno);
    for (size_t step = 1; step; input_advance(input, step)) {
        TRY(input_need(input, 1));
        step = input->available;

        int code = file_write_all(copy, input->next, step);
        if (code)
            return spool_failure(input, code);
    }
    if (dup3(copy, input->fd, O_CLOEXEC) < 0)
        return spool_failure(input, errno);
    input->is_seekable = true;
    input->size = input->offset;
    input_seek(input, 0);
    return NULL;
}

void input_seek(struct input *input, uint64_t offset)
{
    free(input->window);
    input->next = input->window = NULL;
    input->available = 0;
    input->offset = offset;
}

struct perfrig_error *input_read_at(const struct input *input, uint64_t offset, void *bytes,
                                    size_t size)
{
    for (size_t done = 0, count; done < size; done += count) {
        count = size - done;
        TRY(read_some(input, offset + done, (char *)bytes + done, &count));
        if (!count)
            return input_damage(input, offset + done, "the file ends too soon");
    }
    return NULL;
}

struct perfrig_error *input_locate(const struct input *input, uint64_t offset,
                                   struct perfrig_error *error)
{
    if (!error || error->status != PERFRIG_BAD_INPUT || error->place || error->code)
        return error;
    return error_at(error_context(error, "at byte offset %" PRIu64, offset), input->name);
}

struct perfrig_error *input_damage(const struct input *input, uint64_t offset, const char *format,
                                   ...)
{
    va_list args;

    va_start(args, format);
    struct perfrig_error *error = error_newv(PERFRIG_BAD_INPUT, format, args);
    va_end(args);
    return input_locate(input, offset, error);
}
