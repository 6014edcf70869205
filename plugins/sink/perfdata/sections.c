#include "sections.h"

#include "lib/glob.h"
#include "wire.h"

#define THIS_HOST (-1) /* in place of a guest's pid */

static void describe_text(struct sections *sections, enum feature feature, const char *text)
{
    /* A reader of the other byte order looks for the host name's bit, so that is always there. */
    if (*text || feature == FEATURE_HOSTNAME)
        put_string(&sections->of[feature], text);
}

void sections_describe_origin(struct sections *sections, const struct perfrig_results *results)
{
    const struct perfrig_origin *origin = results->origin;

    describe_text(sections, FEATURE_HOSTNAME, origin->hostname);
    describe_text(sections, FEATURE_OSRELEASE, origin->kernel);
    describe_text(sections, FEATURE_VERSION, "perfrig " PERFRIG_VERSION);
    describe_text(sections, FEATURE_ARCH, origin->arch);
    describe_text(sections, FEATURE_CPUDESC, origin->cpu);
    if (origin->cpu_count) {
        put_u32(&sections->of[FEATURE_NRCPUS], origin->cpu_count);
        put_u32(&sections->of[FEATURE_NRCPUS], origin->cpu_count);
    }
    if (results->workload_count == 1 && *results->workloads[0]->command) {
        put_u32(&sections->of[FEATURE_CMDLINE], 1);
        put_string(&sections->of[FEATURE_CMDLINE], results->workloads[0]->command);
    }
}

static bool is_of_kernel(const char *path)
{
    return glob_matches_any("\\[*|*.ko|*.ko.*|*/vmlinux*", path) &&
           !glob_matches_any("\\[vdso*|\\[vsyscall*", path);
}

static void put_build_id(struct buffer *bytes, const struct perfrig_build_id *id)
{
    uint16_t mode = is_of_kernel(id->path) ? PERFRIG_MODE_KERNEL : PERFRIG_MODE_USER;
    size_t head = sizeof(uint32_t) + sizeof(id->bytes) + 4;
    size_t size = head + strlen(id->path) + 1;

    if (size > RECORD_BODY_LIMIT)
        return;
    put_header(bytes, RECORD_BUILD_ID, mode | MISC_BUILD_ID_HAS_LENGTH, size);
    put_u32(bytes, (uint32_t)THIS_HOST);
    buffer_append(bytes, id->bytes, sizeof(id->bytes));
    buffer_append(bytes, (uint8_t[4]){(uint8_t)id->length}, 4);
    buffer_puts(bytes, id->path);
    buffer_repeat(bytes, '\0', padded(size) - size + 1);
}

void sections_describe_recording(struct sections *sections,
                                 const struct perfrig_recording *recording)
{
    if (!sections->of[FEATURE_TRACING_DATA].length)
        buffer_append(&sections->of[FEATURE_TRACING_DATA], recording->tracing_data,
                      recording->tracing_data_size);
    if (!sections->of[FEATURE_BUILD_ID].length)
        for (size_t i = 0; i < recording->build_id_count; i++)
            put_build_id(&sections->of[FEATURE_BUILD_ID], recording->build_ids[i]);
}

static void describe_names(struct buffer *bytes, const struct perfrig_host *host,
                           const struct file_events *events)
{
    put_u32(bytes, events->count);
    put_u32(bytes, events->attr_size);
    for (size_t i = 0; i < events->count; i++) {
        const struct file_event *event = &events->items[i];

        put_attr(bytes, host, events, i);
        put_u32(bytes, id_count(event));
        put_u32(bytes, padded(event->name_text.length));
        put_padded(bytes, event->name_text.data, event->name_text.length);
        buffer_append(bytes, event->ids.data, event->ids.length);
    }
}

/* A list starts with its length, and an empty one is left out. */
static void count_item(struct buffer *list)
{
    uint32_t count;

    if (!list->length)
        put_u32(list, 0);
    if (list->failed)
        return;
    memcpy(&count, list->data, sizeof(count));
    count++;
    memcpy(list->data, &count, sizeof(count));
}

static void describe_pmus(struct buffer *bytes, const struct file_events *events)
{
    for (size_t i = 0; i < events->count; i++) {
        uint32_t type = attr_pmu_type(&events->items[i].attr);
        size_t first = 0;

        while (attr_pmu_type(&events->items[first].attr) != type)
            first++;
        if (first < i || !type || !*events->items[i].pmu)
            continue;
        count_item(bytes);
        put_u32(bytes, type);
        put_string(bytes, events->items[i].pmu);
    }
}

static void describe_groups(struct buffer *bytes, const struct file_events *events)
{
    for (size_t leader = 0, end; leader < events->count; leader = end) {
        const char *name = events->items[leader].group;

        for (end = leader + 1; end < events->count && events->items[end].leader == leader;)
            end++;
        if (end - leader == 1)
            continue;
        count_item(bytes);
        put_string(bytes, *name ? name : UNNAMED_GROUP);
        put_u32(bytes, leader);
        put_u32(bytes, end - leader);
    }
}

static struct buffer *emptied(struct sections *sections, enum feature feature)
{
    buffer_clear(&sections->of[feature]);
    return &sections->of[feature];
}

void sections_describe_events(struct sections *sections, const struct perfrig_host *host,
                              const struct file_events *events)
{
    describe_names(emptied(sections, FEATURE_EVENT_DESC), host, events);
    describe_pmus(emptied(sections, FEATURE_PMU_MAPPINGS), events);
    describe_groups(emptied(sections, FEATURE_GROUP_DESC), events);
}

bool sections_have_failed(const struct sections *sections)
{
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        if (sections->of[i].failed)
            return true;
    return false;
}

void sections_free(struct sections *sections)
{
    for (size_t i = 0; i < FEATURE_LIMIT; i++)
        buffer_free(&sections->of[i]);
}
