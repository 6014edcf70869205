#include "results/saved.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/file.h"
#include "results/reader.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HOW_TO_MAKE_ONE "`perfrig run -o json:FILE` writes a results file"

static bool bytes_start_with(const char *bytes, size_t size, const char *start)
{
    return size >= strlen(start) && !memcmp(bytes, start, strlen(start));
}

static struct perfrig_error *not_results(const char *why)
{
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "not a results file: %s", why),
                        HOW_TO_MAKE_ONE);
}

static struct perfrig_error *syntax_error(const char *bytes, size_t size, const json_error_t *fault)
{
    if (json_error_code(fault) == json_error_out_of_memory)
        return error_no_memory();
    if (!size)
        return not_results("it is empty");
    if (bytes_start_with(bytes, size, "PERFILE2"))
        return error_remedy(not_results("it is a perf.data recording"),
                            "`perfrig report` shows a recording; for results, measure again with "
                            "`perfrig run -s run.repeat=10 -o json:FILE -- COMMAND`");
    if (bytes_start_with(bytes, size, "\xff\xfe") || bytes_start_with(bytes, size, "\xfe\xff"))
        return error_remedy(not_results("it is UTF-16"), "save it as UTF-8");
    if (memchr(bytes, '\0', size))
        return not_results("it is not text");
    if (json_error_code(fault) == json_error_stack_overflow)
        return not_results("it is nested too deeply");

    bool is_cut = json_error_code(fault) == json_error_premature_end_of_input;
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s at line %d, column %d: %s",
                                  is_cut ? "cut short" : "damaged, or not a results file,",
                                  fault->line, fault->column, fault->text),
                        HOW_TO_MAKE_ONE);
}

static struct perfrig_error *read_root(struct arena *arena, json_t *root,
                                       struct perfrig_results *results)
{
    const char *format = json_string_value(json_object_get(root, "format"));
    double version = json_number_value(json_object_get(root, "version"));

    if (!format || strcmp(format, RESULTS_FORMAT) != 0)
        return not_results("its \"format\" is not \"" RESULTS_FORMAT "\"");
    if (version > RESULTS_VERSION)
        return error_remedy(error_new(PERFRIG_BAD_INPUT,
                                      "its format is version %g, and this perfrig reads only "
                                      "version %d",
                                      version, RESULTS_VERSION),
                            "use a later perfrig");
    if (version < RESULTS_VERSION)
        return error_new(PERFRIG_BAD_INPUT, "damaged: it has no valid \"version\"");

    struct perfrig_error *error = read_results(arena, root, results);
    if (!error || error->status != PERFRIG_BAD_INPUT)
        return error;
    if (!error->place)
        return error_context(error, "damaged");

    AUTO_FREE char *path = error->place;
    error->place = NULL;
    return error_context(error, "damaged at %s", path);
}

struct feed {
    const char *next;
    const char *end;
    bool lacked_memory;
};

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/*
 * Without memory jansson drops a byte and goes on. Only errno tells, until the next number is
 * converted. So a piece ends with each run of digits, and jansson must come back before that.
 */
static size_t feed_piece(void *buffer, size_t size, void *context)
{
    struct feed *feed = context;
    size_t length = 0;

    feed->lacked_memory |= errno == ENOMEM;
    size = MIN(size, (size_t)(feed->end - feed->next));
    while (length < size && !is_digit(feed->next[length]))
        length++;
    while (length < size && is_digit(feed->next[length]))
        length++;
    memcpy(buffer, feed->next, length);
    feed->next += length;
    return length;
}

/* jansson refuses an integer past 2^63, which other tools write, so long ones become strings. */
static void quote_long_integers(const char *bytes, size_t size, struct buffer *text)
{
    bool is_in_string = false;

    for (size_t at = 0, length; at < size; at += length) {
        size_t digits = 0;

        for (length = 0; at + length < size && strchr("0123456789+-.eE", bytes[at + length]);
             length++)
            digits += isdigit((unsigned char)bytes[at + length]) != 0;

        size_t quotes = !is_in_string && digits == length && digits >= 19;
        is_in_string ^= bytes[at] == '"';
        length = length ?: bytes[at] == '\\' && at + 1 < size ? 2 : 1;
        buffer_repeat(text, '"', quotes);
        buffer_append(text, bytes + at, length);
        buffer_repeat(text, '"', quotes);
    }
}

static json_t *parse(const char *bytes, size_t size, json_error_t *fault, bool *lacked_memory)
{
    struct feed feed = {bytes, bytes + size, false};

    errno = 0;
    json_t *root = json_load_callback(feed_piece, &feed, JSON_REJECT_DUPLICATES, fault);
    *lacked_memory |= feed.lacked_memory || errno == ENOMEM;
    return root;
}

struct perfrig_error *saved_parse(struct arena *arena, const char *name, const char *bytes,
                                  size_t size, const struct perfrig_results **results)
{
    size_t skip = bytes_start_with(bytes, size, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    struct perfrig_results *read = ARENA_NEW(arena, struct perfrig_results);
    json_error_t fault;

    TRY_ALLOC(*results = read);

    LOCAL_BUFFER(quoted);
    bool lacked_memory = false;
    json_t *root = parse(bytes + skip, size - skip, &fault, &lacked_memory);

    if (!root && json_error_code(&fault) == json_error_numeric_overflow) {
        quote_long_integers(bytes + skip, size - skip, &quoted);
        root = parse(buffer_text(&quoted), quoted.length, &fault, &lacked_memory);
    }

    struct perfrig_error *error = error_no_memory();
    if (!lacked_memory && !quoted.failed)
        error = root ? read_root(arena, root, read) : syntax_error(bytes, size, &fault);
    json_decref(root);
    return error_at(error, name);
}

/* Of what is not text, the start is enough to refuse it. Returns 0 or an errno. */
static int read_if_text(int fd, struct buffer *bytes)
{
    char start[64];
    struct stat file;

    if (!fstat(fd, &file) && (uint64_t)file.st_size > SAVED_SIZE_LIMIT)
        return EFBIG;

    ssize_t size = TEMP_FAILURE_RETRY(read(fd, start, sizeof(start)));

    if (size <= 0)
        return size ? errno : 0;
    buffer_append(bytes, start, (size_t)size);
    if (memchr(start, '\0', (size_t)size))
        return bytes->failed ? ENOMEM : 0;
    return file_read_fd(fd, SAVED_SIZE_LIMIT - (size_t)size, bytes);
}

struct perfrig_error *saved_load(struct arena *arena, const char *path,
                                 const struct perfrig_results **results)
{
    LOCAL_BUFFER(bytes);
    bool is_stdin = !strcmp(path, "-");
    AUTO_CLOSE int fd = is_stdin ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    int code = !is_stdin && fd < 0 ? errno : read_if_text(is_stdin ? STDIN_FILENO : fd, &bytes);

    if (code == EFBIG)
        return error_at(error_new(PERFRIG_BAD_INPUT, "a results file may have at most %zu MiB",
                                  SAVED_SIZE_LIMIT >> 20),
                        path);
    if (code)
        return error_errno(PERFRIG_BAD_INPUT, code, "cannot read %s", path);
    return saved_parse(arena, path, buffer_text(&bytes), bytes.length, results);
}
