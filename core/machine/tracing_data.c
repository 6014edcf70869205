#include "machine/tracing_data.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "lib/vec.h"

/* An attr knows a tracepoint by number alone, so its folder has to be searched for. */
struct search {
    struct machine *machine;
    struct arena arena;
    const char *root;
    const char *system;
    VEC(uint64_t) wanted;
    struct buffer formats; /* of the current system */
    uint32_t format_count;
    struct buffer systems;
    uint32_t system_count;
};

static void free_search(struct search *search)
{
    arena_free(&search->arena);
    buffer_free(&search->formats);
    buffer_free(&search->systems);
}

static void put_u32(struct buffer *data, uint32_t value)
{
    buffer_append(data, &value, sizeof(value));
}

static void put_name(struct buffer *data, const char *name)
{
    buffer_append(data, name, strlen(name) + 1);
}

/* With the last newline that reading took off. */
static void put_file(struct buffer *data, const char *text)
{
    buffer_append(data, &(uint64_t){strlen(text) + 1}, sizeof(uint64_t));
    buffer_printf(data, "%s\n", text);
}

static struct perfrig_error *read_in(struct search *search, const char *folder, const char *name,
                                     const char **text)
{
    const char *path = arena_printf(&search->arena, "%s/%s", folder, name);

    TRY_ALLOC(path);
    return machine_read_file(search->machine, path, text);
}

static struct perfrig_error *find_root(struct search *search, const char **header_page)
{
    const char *mounts;
    char folder[1024], type[16];

    TRY(machine_read_file(search->machine, "/proc/mounts", &mounts));
    search->root = "/sys/kernel/tracing/events";
    TRY(read_in(search, search->root, "header_page", header_page));
    for (const char *line = mounts; line && !*header_page; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (sscanf(line, "%*s %1023s %15s", folder, type) != 2)
            continue;
        if (strcmp(type, "tracefs") != 0 && strcmp(type, "debugfs") != 0)
            continue;
        TRY_ALLOC(search->root = arena_printf(&search->arena, "%s%s/events", folder,
                                              !strcmp(type, "debugfs") ? "/tracing" : ""));
        TRY(read_in(search, search->root, "header_page", header_page));
    }
    return NULL;
}

static bool tick_off(struct search *search, uint64_t id)
{
    size_t before = search->wanted.count;

    for (size_t i = before; i--;)
        if (search->wanted.items[i] == id)
            search->wanted.items[i] = search->wanted.items[--search->wanted.count];
    return search->wanted.count < before;
}

static struct perfrig_error *visit_event(void *context, const char *name)
{
    struct search *search = context;
    const char *folder, *id = NULL, *format = NULL;

    if (!search->wanted.count)
        return NULL;
    TRY_ALLOC(folder = arena_printf(&search->arena, "%s/%s", search->system, name));
    TRY(read_in(search, folder, "id", &id));
    if (!id || !tick_off(search, strtoull(id, NULL, 10)))
        return NULL;
    TRY(read_in(search, folder, "format", &format));
    if (!format)
        return error_new(PERFRIG_UNAVAILABLE, "cannot read %s/format", folder);
    put_file(&search->formats, format);
    search->format_count++;
    return NULL;
}

static struct perfrig_error *visit_system(void *context, const char *name)
{
    struct search *search = context;

    if (!search->wanted.count)
        return NULL;
    buffer_clear(&search->formats);
    search->format_count = 0;
    TRY_ALLOC(search->system = arena_printf(&search->arena, "%s/%s", search->root, name));
    TRY(machine_list_folder(search->machine, search->system, visit_event, search));
    TRY_ALLOC(!search->formats.failed);
    if (search->format_count) {
        put_name(&search->systems, name);
        put_u32(&search->systems, search->format_count);
        buffer_append(&search->systems, search->formats.data, search->formats.length);
        search->system_count++;
    }
    return NULL;
}

static void put_data(struct buffer *data, const struct search *search, const char *header_page,
                     const char *header_event)
{
    buffer_puts(data, "\027\010\104tracing");
    put_name(data, "0.6");
    buffer_append(data, (uint8_t[]){__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long)}, 2);
    put_u32(data, (uint32_t)sysconf(_SC_PAGESIZE));
    put_name(data, "header_page");
    put_file(data, header_page);
    put_name(data, "header_event");
    put_file(data, header_event);
    put_u32(data, 0); /* ftrace's own formats, which may as well stand among the systems */
    put_u32(data, search->system_count);
    buffer_append(data, search->systems.data, search->systems.length);
    put_u32(data, 0);                                      /* kallsyms */
    put_u32(data, 0);                                      /* printk formats */
    buffer_append(data, &(uint64_t){0}, sizeof(uint64_t)); /* saved task names */
}

struct perfrig_error *machine_tracing_data(struct machine *machine,
                                           const struct perfrig_attr *const *attrs, size_t count,
                                           struct buffer *data)
{
    CLEANUP(free_search) struct search search = {.machine = machine};
    const char *header_page = NULL, *header_event = NULL;

    for (size_t i = 0; i < count; i++)
        if (attrs[i]->type == PERF_TYPE_TRACEPOINT)
            TRY_ALLOC(VEC_PUSH(&search.arena, &search.wanted, attrs[i]->config));
    if (!search.wanted.count)
        return NULL;
    TRY(find_root(&search, &header_page));
    TRY(read_in(&search, search.root, "header_event", &header_event));
    if (!header_page || !header_event)
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE, "cannot read tracefs, which describes tracepoints"),
            "mount it at /sys/kernel/tracing, and run perfrig with sudo");
    TRY(machine_list_folder(machine, search.root, visit_system, &search));
    if (search.wanted.count)
        return error_new(PERFRIG_UNAVAILABLE, "tracefs has no tracepoint with the id %" PRIu64,
                         search.wanted.items[0]);
    put_data(data, &search, header_page, header_event);
    TRY_ALLOC(!search.systems.failed && !data->failed);
    return NULL;
}
