/* The functions of the kernel and its modules, from kallsyms or a vmlinux. */
#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "lib/file.h"
#include "symbols/internal.h"

#define MODULE_NAME_SIZE 64
#define KERNEL_NOTES "/sys/kernel/notes"
#define NOTES_LIMIT (1 << 20)

/* From a file of ELF notes; without one, the id stays empty. */
static struct perfrig_error *read_build_id(const char *path, struct build_id *id)
{
    LOCAL_BUFFER(notes);
    Elf32_Nhdr note;

    TRY(check_reading(file_read(path, NOTES_LIMIT, &notes), path));
    for (uint64_t at = 0; at + sizeof(note) <= notes.length;) {
        memcpy(&note, notes.data + at, sizeof(note));

        uint64_t name = at + sizeof(note), body = name + roundup((uint64_t)note.n_namesz, 4);
        at = body + roundup((uint64_t)note.n_descsz, 4);
        if (at <= notes.length && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
            !memcmp(notes.data + name, "GNU", 4)) {
            id->length = MIN(note.n_descsz, BUILD_ID_SIZE);
            memcpy(id->bytes, notes.data + body, id->length);
        }
    }
    return NULL;
}

static struct perfrig_error *start_kallsyms(struct symbols *symbols)
{
    if (!symbols->kernel_list)
        TRY_ALLOC(symbols->kernel_list =
                      kallsyms_open(symbols->kallsyms ? symbols->kallsyms : "/proc/kallsyms"));
    return NULL;
}

struct perfrig_error *kernel_prepare(struct symbols *symbols)
{
    return symbols->kallsyms || symbols->run.is_this_release ? start_kallsyms(symbols) : NULL;
}

static struct perfrig_error *borrow_table(struct symbols *symbols, struct dso *dso,
                                          const char *module)
{
    struct table *table;

    TRY(start_kallsyms(symbols));

    int code = kallsyms_find(symbols->kernel_list, module, &table);
    TRY(check_reading(code, "the kernel's symbols"));
    dso->lent_table = table;
    if (code)
        dso->failure = "kallsyms cannot be read";
    else if (!table && symbols->kallsyms)
        dso->failure = "the kallsyms file has no addresses for it (copy it as root)";
    else if (!table)
        dso->failure = "/proc/kallsyms hides addresses from this user (kptr_restrict)";
    return NULL;
}

static struct perfrig_error *read_vmlinux(struct symbols *symbols, struct dso *dso,
                                          const char *anchor, uint64_t *anchor_address)
{
    AUTO_CLOSE int fd = -1;
    struct elf_facts facts;

    if (dso->identity.build_id.length)
        TRY(binary_load_reader(symbols));
    if (dso->identity.build_id.length && symbols->elf)
        TRY(search_debug_file(symbols, dso, 0, &fd, &facts));
    if (fd < 0)
        return NULL;
    dso->failure = NULL;
    TRY(binary_read_functions(symbols, dso, fd));
    VEC_FOREACH (function, &dso->table.functions)
        if (!strcmp(table_name(&dso->table, function), anchor))
            *anchor_address = function->start;
    return NULL;
}

static struct perfrig_error *load_kernel(struct symbols *symbols, struct dso *dso)
{
    const struct run_facts *run = &symbols->run;
    const struct identity *identity = &dso->identity;
    const char *anchor = dso->path + strlen(KERNEL_NAME);
    struct build_id running = {0};
    uint64_t anchor_address = 0;

    TRY(read_build_id(KERNEL_NOTES, &running));

    bool is_certain = symbols->kallsyms || build_id_equal(&identity->build_id, &running);
    bool is_likely = !identity->build_id.length && run->is_this_host && run->is_this_release;
    if (is_certain || is_likely || run->is_live) {
        TRY(borrow_table(symbols, dso, ""));
        anchor_address = kallsyms_anchor(symbols->kernel_list, anchor);
    } else {
        dso->failure = identity->build_id.length
                           ? "the running kernel's build id differs from the recording's"
                           : "it was recorded on another kernel";
    }
    if (dso->failure) {
        TRY(read_vmlinux(symbols, dso, anchor, &anchor_address));
        is_certain = true;
    }
    if (dso->failure || (run->is_live && !dso->files && !symbols->kallsyms))
        return NULL;
    /* Each boot puts the kernel at another address. */
    dso->shift = anchor_address - identity->base;
    if (!anchor_address || !identity->base)
        dso->failure = "the recording does not say where the kernel lay";
    else if (dso->shift && !is_certain)
        dso->failure = "it was recorded before a reboot, and without the kernel's build id";
    return NULL;
}

/* "[snd_hda]", from that or from a path such as "/lib/modules/.../snd-hda.ko.xz". */
static void module_label(const char *path, char label[static MODULE_NAME_SIZE])
{
    const char *name = basename(path) + (*path == '[');

    snprintf(label, MODULE_NAME_SIZE, "[%.*s]", (int)MIN(strcspn(name, ".]"), 60), name);
    for (char *dash = label; (dash = strchr(dash, '-'));)
        *dash = '_';
}

/* Where the module lies now, or 0; and its build id. */
static struct perfrig_error *running_module(const char *label, uint64_t *base, struct build_id *id)
{
    LOCAL_BUFFER(modules);
    char text[MODULE_NAME_SIZE + 64];
    int length = (int)strlen(label) - 2;

    buffer_puts(&modules, "\n");
    TRY(check_reading(file_read("/proc/modules", SIZE_MAX, &modules), "/proc/modules"));
    TRY_ALLOC(!modules.failed);
    snprintf(text, sizeof(text), "\n%.*s ", length, label + 1);

    const char *line = strstr(modules.data, text);
    const char *address = line ? strstr(line, " 0x") : NULL;
    *base = address ? strtoull(address, NULL, 16) : 0;
    snprintf(text, sizeof(text), "/sys/module/%.*s/notes/.note.gnu.build-id", length, label + 1);
    return read_build_id(text, id);
}

static struct perfrig_error *load_module(struct symbols *symbols, struct dso *dso)
{
    const struct identity *identity = &dso->identity;
    char label[MODULE_NAME_SIZE];
    struct build_id running = {0};
    uint64_t base = identity->base;

    module_label(dso->path, label);
    if (!symbols->kallsyms) {
        TRY(running_module(label, &base, &running));

        bool is_same = identity->build_id.length
                           ? base && build_id_equal(&identity->build_id, &running)
                           : base == identity->base && symbols->run.is_this_host &&
                                 symbols->run.is_this_release;
        if (!is_same) {
            dso->failure = "the module that was recorded is not loaded now";
            return NULL;
        }
    }
    dso->shift = base - identity->base;
    TRY(borrow_table(symbols, dso, label));
    /* A copy from another boot would have the module elsewhere. */
    if (!dso->failure && symbols->kallsyms && !table_find(dso->lent_table, base + 64, NULL))
        dso->failure = "the kallsyms file has the module at another address";
    return NULL;
}

struct perfrig_error *kernel_load(struct symbols *symbols, struct dso *dso)
{
    struct perfrig_error *error =
        (dso->kind == DSO_KERNEL ? load_kernel : load_module)(symbols, dso);

    if (error)
        dso->failure = "out of memory";
    table_settle(&dso->table);
    return error;
}

struct perfrig_error *kernel_running_build_id(struct build_id *id)
{
    return read_build_id(KERNEL_NOTES, id);
}
