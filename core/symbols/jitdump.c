#include "symbols/jitdump.h"

#include <errno.h>

#define MAGIC 0x4a695444
#define USES_CPU_CLOCK 1
#define CODE_LOAD 0
#define CODE_MOVE 1
#define LONGEST_NAME 4096

struct file_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time_ns, flags;
};

struct entry {
    uint32_t type, size;
    uint64_t time_ns;
    uint32_t pid, tid;
    uint64_t mapped_at;
    union {
        struct {
            uint64_t address, size, number;
            char name[LONGEST_NAME + 1];
        } load;
        struct {
            uint64_t old_address, address, size, number;
        } move;
    };
};

struct load {
    struct pair_key key;
    uint32_t name;
};

static bool take_load(struct jitdump *dump, const struct entry *entry)
{
    struct load *load = pair_map_get(&dump->names, entry->load.number, 0);

    if (load)
        load->name = (uint32_t)dump->table.names.length;
    return load && table_add(&dump->table, entry->load.address, entry->load.size, entry->load.name,
                             entry->time_ns);
}

static bool take_move(struct jitdump *dump, const struct entry *entry)
{
    const struct load *load = pair_map_find(&dump->names, entry->move.number, 0);

    return !load || VEC_PUSH(NULL, &dump->table.functions,
                             (struct function){entry->move.address,
                                               MIN(entry->move.size, UINT32_MAX),
                                               load->name,
                                               {entry->time_ns}});
}

static int read_header(struct jitdump *dump, FILE *file)
{
    struct file_header header;

    if (fread(&header, sizeof(header), 1, file) != 1)
        return 0;
    if (header.magic != MAGIC || header.size < sizeof(header))
        return ENOEXEC;
    dump->offset = header.size;
    dump->start_ns = header.time_ns;
    dump->has_monotonic_times = !(header.flags & USES_CPU_CLOCK);
    dump->names = PAIR_MAP_OF(struct load);
    return 0;
}

int jitdump_read(struct jitdump *dump, FILE *file, uint64_t size)
{
    const size_t head = offsetof(struct entry, pid), room = sizeof(struct entry) - 8;
    int code = dump->offset ? 0 : read_header(dump, file);
    struct entry entry;

    /* A record that is not all there is still being written. */
    while (!code && dump->offset && !fseeko(file, (off_t)dump->offset, SEEK_SET) &&
           fread(&entry, head, 1, file) == 1 && entry.size >= head &&
           dump->offset + entry.size <= size) {
        size_t wanted = MIN(entry.size, room);

        dump->offset += entry.size;
        if (entry.type > CODE_MOVE || wanted <= offsetof(struct entry, load.name) ||
            fread(&entry.pid, wanted - head, 1, file) != 1)
            continue;
        memset((char *)&entry + wanted, 0, 8);
        if (!(entry.type == CODE_LOAD ? take_load : take_move)(dump, &entry))
            code = ENOMEM;
    }
    table_sort(&dump->table);
    return code;
}

void jitdump_free(struct jitdump *dump)
{
    table_free(&dump->table);
    pair_map_free(&dump->names);
    *dump = (struct jitdump){0};
}
