/* Makes up the side-band records for what was there before sampling began. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/file.h"
#include "measure/sampling/recording.h"
#include "records/decode.h"

#define KERNEL_PID (-1)
#define LARGEST_RECORD (PATH_MAX + 256)

struct catch_up {
    const struct perfrig_sampled_event *event;
    struct buffer *records;
    struct buffer text; /* the file being read */
    bool lacks_memory;
};

/* Their time of 0 puts them before every real record. */
static void add_record(struct catch_up *work, struct perfrig_record *record)
{
    char bytes[LARGEST_RECORD];

    record->id = work->event->id_count ? work->event->ids[0] : 0;
    buffer_append(work->records, bytes,
                  encode_record(work->event->attr, false, record, bytes, sizeof(bytes)));
}

/* Tasks end, and others' files are closed to us: such a file just reads as empty. */
static PRINTF(2, 3) char *read_text(struct catch_up *work, const char *format, ...)
{
    char path[64];
    va_list args;

    va_start(args, format);
    vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    buffer_clear(&work->text);

    int code = file_read(path, SIZE_MAX, &work->text);
    work->lacks_memory |= code == ENOMEM;
    return code ? NULL : work->text.data;
}

/* "55d0a000-55d0b000 r-xp 00002000 fe:00 1234    /usr/bin/x" */
static void add_mapping(struct catch_up *work, int pid, char *line)
{
    struct perfrig_record record = {
        .type = PERFRIG_RECORD_MMAP2, .misc = PERFRIG_MODE_USER, .pid = pid, .tid = pid};
    struct perfrig_mapping *mapping = &record.as.mapping;

    mapping->pid = mapping->tid = pid;
    mapping->start = strtoull(line, &line, 16);
    if (*line != '-')
        return;
    mapping->length = strtoull(line + 1, &line, 16) - mapping->start;
    if (strlen(line) < 6 ||
        (line[3] != 'x' && !(work->event->attr->flags & PERFRIG_ATTR_MMAP_DATA)))
        return;
    record.misc |= line[3] == 'x' ? 0 : PERFRIG_MISC_MMAP_DATA;
    mapping->protection = (line[3] == 'x' ? PROT_EXEC : 0) | (line[1] == 'r' ? PROT_READ : 0) |
                          (line[2] == 'w' ? PROT_WRITE : 0);
    mapping->flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->file_offset = strtoull(line + 5, &line, 16);
    mapping->major = (uint32_t)strtoul(line, &line, 16);
    mapping->minor = (uint32_t)strtoul(line + (*line == ':'), &line, 16);
    mapping->inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    mapping->path = *line ? line : "//anon";
    add_record(work, &record);
}

/* A thread that never switches during the run has been in this state all along. */
static void add_state(struct catch_up *work, int pid, int tid)
{
    const char *stat = read_text(work, "/proc/%d/task/%d/stat", pid, tid);
    const char *state = stat ? strrchr(stat, ')') : NULL;

    if (state && state[1] && !strchr("ZX", state[2]))
        add_record(work,
                   &(struct perfrig_record){.type = PERFRIG_RECORD_SWITCH,
                                            .misc = state[2] == 'R' ? 0 : PERFRIG_MISC_SWITCH_OUT,
                                            .pid = pid,
                                            .tid = tid});
}

static void add_process(struct catch_up *work, int pid)
{
    pid_list tids = {0};
    char *text = NULL;

    work->lacks_memory |= procfs_list_threads(pid, &tids) == ENOMEM;
    VEC_FOREACH (tid, &tids) {
        if (!(text = read_text(work, "/proc/%d/task/%d/comm", pid, *tid)) || !*text)
            continue;
        text[work->text.length - 1] = '\0';
        add_record(work, &(struct perfrig_record){.type = PERFRIG_RECORD_COMM,
                                                  .pid = pid,
                                                  .tid = *tid,
                                                  .as.comm = {text, pid, *tid}});
        if (attr_has_mark(work->event->attr, MARK_HAS_SWITCHES))
            add_state(work, pid, *tid);
    }
    /* A first thread that has ended before the others shows no mappings. */
    text = NULL;
    VEC_FOREACH (tid, &tids)
        if (!text || !*text)
            text = read_text(work, "/proc/%d/task/%d/maps", pid, *tid);
    for (char *line; (line = strsep(&text, "\n"));)
        add_mapping(work, pid, line);
    VEC_FREE(&tids);
}

static void add_kernel_mapping(struct catch_up *work, struct perfrig_mapping mapping)
{
    mapping.pid = KERNEL_PID;
    add_record(work, &(struct perfrig_record){.type = PERFRIG_RECORD_MMAP,
                                              .misc = PERFRIG_MODE_KERNEL,
                                              .pid = KERNEL_PID,
                                              .as.mapping = mapping});
}

/* Printing all of kallsyms takes the kernel 70 ms, and the symbol is near the top. */
static uint64_t find_kernel_start(struct catch_up *work, const char **name)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    uint64_t address = 0;
    char line[1024];

    work->lacks_memory |= !file && errno == ENOMEM;
    *name = NULL;
    while (file && !*name && fgets(line, sizeof(line), file)) {
        if (strstr(line, " _text\n"))
            *name = "[kernel.kallsyms]_text";
        else if (strstr(line, " _stext\n"))
            *name = "[kernel.kallsyms]_stext";
        address = strtoull(line, NULL, 16);
    }
    if (file)
        fclose(file);
    return address;
}

/* "snd_hda 16384 0 - Live 0xffffffffc0a00000" */
static bool parse_module(char *line, char name[static 80], struct perfrig_mapping *mapping)
{
    const char *address = strstr(line, " 0x");
    int length = (int)strcspn(line, " ");

    snprintf(name, 80, "[%.*s]", MIN(length, 64), line);
    *mapping = (struct perfrig_mapping){.path = name,
                                        .start = address ? strtoull(address, NULL, 16) : 0,
                                        .length = strtoull(line + length, NULL, 10)};
    return mapping->start;
}

static void add_kernel(struct catch_up *work)
{
    struct perfrig_mapping kernel = {0}, module;
    uint64_t end = UINT64_MAX;
    char name[80];

    kernel.file_offset = find_kernel_start(work, &kernel.path);
    if (!kernel.path)
        return;
    /* Where addresses are hidden, the upper half at least tells sinks whose samples these are. */
    kernel.start = kernel.file_offset ?: UINT64_C(1) << 63;

    char *text = read_text(work, "/proc/modules");
    for (char *line; (line = strsep(&text, "\n"));) {
        if (!parse_module(line, name, &module))
            continue;
        add_kernel_mapping(work, module);
        if (module.start > kernel.start)
            end = MIN(end, module.start);
    }
    kernel.length = end - kernel.start;
    add_kernel_mapping(work, kernel);
}

struct perfrig_error *recording_catch_up(const struct plan *plan, const struct target *target,
                                         const struct perfrig_sampled_event *side_band,
                                         struct buffer *records)
{
    struct catch_up work = {.event = side_band, .records = records};
    pid_list pids = {0};

    add_kernel(&work);
    VEC_FOREACH (pid, &target->processes)
        add_process(&work, *pid);
    if (!plan_targets_tasks(plan))
        work.lacks_memory |= procfs_list("/proc", &pids) == ENOMEM;
    VEC_FOREACH (pid, &pids)
        add_process(&work, *pid);
    VEC_FREE(&pids);
    buffer_free(&work.text);
    TRY_ALLOC(!work.lacks_memory && !records->failed);
    return NULL;
}
