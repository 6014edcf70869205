/* What kind of CPU this is. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#include "machine/sysroot.h"

enum field {
    VENDOR,
    NAME,
    POWER_NAME,
    FAMILY,
    MODEL,
    STEPPING,
    FLAGS,
    IMPLEMENTER,
    PART,
    VARIANT,
    REVISION,
    FIELDS
};

static const char *const keys[FIELDS] = {
    [VENDOR] = "vendor_id",      [NAME] = "model name",
    [POWER_NAME] = "cpu",        [FAMILY] = "cpu family",
    [MODEL] = "model",           [STEPPING] = "stepping",
    [FLAGS] = "flags",           [IMPLEMENTER] = "CPU implementer",
    [PART] = "CPU part",         [VARIANT] = "CPU variant",
    [REVISION] = "CPU revision",
};

static char *trim(char *text)
{
    size_t length = strlen(text);

    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

static void close_file(FILE **file)
{
    if (*file)
        fclose(*file);
}

/* Stops after the first CPU, since the kernel takes long to describe hundreds. */
static struct perfrig_error *read_fields(struct machine *machine, const char *fields[static FIELDS])
{
    char path[PATH_MAX];
    CLEANUP(close_file) FILE *file = NULL;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    ssize_t length = -1;

    if (machine_path(machine, "/proc/cpuinfo", path))
        file = fopen(path, "re");
    while (file && (length = getline(&line, &capacity, file)) > 1) {
        char *value = line;
        const char *key = trim(strsep(&value, ":"));

        for (size_t i = 0; value && i < FIELDS; i++)
            if (!fields[i] && !strcmp(key, keys[i]))
                TRY_ALLOC(fields[i] = arena_strdup(&machine->arena, trim(value)));
    }
    if (length < 0 && !(file && feof(file)) && is_system_trouble(errno))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot read /proc/cpuinfo");
    return NULL;
}

static struct perfrig_error *read_arch(struct machine *machine, const char *const *fields,
                                       const char **arch)
{
    struct utsname names;

    if (machine_is_live(machine) && !uname(&names)) {
        TRY_ALLOC(*arch = arena_strdup(&machine->arena, names.machine));
        return NULL;
    }
    TRY(machine_read_file(machine, "/proc/sys/kernel/arch", arch));
    if (!*arch)
        *arch = fields[FAMILY] ? "x86_64" : fields[IMPLEMENTER] ? "aarch64" : "";
    return NULL;
}

static uint32_t number(const char *text)
{
    return text ? (uint32_t)strtoul(text, NULL, 0) : 0;
}

static const char *model_name(struct arena *arena, const char *const *fields)
{
    if (fields[NAME] || fields[POWER_NAME])
        return fields[NAME] ? fields[NAME] : fields[POWER_NAME];
    if (fields[IMPLEMENTER] && fields[PART])
        return arena_printf(arena, "implementer %s, part %s", fields[IMPLEMENTER], fields[PART]);
    return "";
}

static struct perfrig_error *read_model(struct machine *machine)
{
    struct perfrig_cpu_model *model = ARENA_NEW(&machine->arena, struct perfrig_cpu_model);
    const char *fields[FIELDS] = {0};

    TRY_ALLOC(model);
    TRY(read_fields(machine, fields));
    TRY(read_arch(machine, fields, &model->arch));
    TRY_ALLOC(model->name = model_name(&machine->arena, fields));
    model->vendor = fields[VENDOR] ? fields[VENDOR] : "";
    model->family = number(fields[IMPLEMENTER] ? fields[IMPLEMENTER] : fields[FAMILY]);
    model->model = number(fields[PART] ? fields[PART] : fields[MODEL]);
    model->stepping = number(fields[STEPPING] ?: fields[REVISION]) | number(fields[VARIANT]) << 4;
    model->is_guest = fields[FLAGS] && strstr(fields[FLAGS], "hypervisor");
    machine->model = model;
    return NULL;
}

struct perfrig_error *machine_cpu_model(struct machine *machine,
                                        const struct perfrig_cpu_model **model)
{
    MACHINE_LOCK(machine);

    if (!machine->model)
        TRY(read_model(machine));
    *model = machine->model;
    return NULL;
}
