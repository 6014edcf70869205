/* The probes that a program declares with <sys/sdt.h>, each in a note of its file. */
#include <string.h>

#include "binary.h"

#define NOTE_TYPE 3

struct note {
    uint64_t address, base, semaphore;
    const char *provider, *name;
};

static uint64_t take_word(const char **bytes, size_t size)
{
    uint32_t narrow;
    uint64_t wide;

    memcpy(size == sizeof(wide) ? (void *)&wide : &narrow, *bytes, size);
    *bytes += size;
    return size == sizeof(wide) ? wide : narrow;
}

static bool read_note(const struct binary *binary, const char *bytes, size_t size,
                      struct note *note)
{
    size_t word = gelf_getclass(binary->elf) == ELFCLASS64 ? sizeof(uint64_t) : sizeof(uint32_t);
    const char *end = bytes + size;

    if (size <= 3 * word || end[-1])
        return false;
    note->address = take_word(&bytes, word);
    note->base = take_word(&bytes, word);
    note->semaphore = take_word(&bytes, word);
    note->provider = bytes;
    note->name = bytes + strlen(bytes) + 1;
    return note->name < end;
}

struct perfrig_error *usdt_find(const struct binary *binary, const struct probe_spec *spec,
                                struct sites *sites)
{
    const struct perfrig_host *host = binary->host;
    GElf_Shdr header, base;
    Elf_Scn *section = binary_section(binary, ".note.stapsdt", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    bool has_base = binary_section(binary, ".stapsdt.base", &base);
    struct near_names near = {
        .word = strchr(spec->provider, '*')
                    ? spec->name
                    : arena_printf(binary->arena, "%s:%s", spec->provider, spec->name)};
    GElf_Nhdr head;
    struct note note;

    TRY_ALLOC(host, near.word);
    if (!data)
        return host->error(host, PERFRIG_BAD_INPUT, "use uprobe:PATH:FUNCTION",
                           "%s has no USDT probes", binary->path);
    for (size_t at = 0, owner, body; (at = gelf_getnote(data, at, &head, &owner, &body));) {
        if (head.n_type != NOTE_TYPE ||
            !read_note(binary, (const char *)data->d_buf + body, head.n_descsz, &note))
            continue;

        /* A file that was prelinked has moved since its notes were written. */
        uint64_t shift = has_base ? base.sh_addr - note.base : 0;
        const char *full = arena_printf(binary->arena, "%s:%s", note.provider, note.name);
        TRY_ALLOC(host, full);
        near_names_offer(&near, full);
        if (probe_name_matches(spec->provider, note.provider) &&
            probe_name_matches(spec->name, note.name))
            TRY(binary_add_site(binary, note.address + shift,
                                note.semaphore ? note.semaphore + shift : 0, sites));
    }
    if (sites->all.count)
        return NULL;
    return host->error(host, PERFRIG_BAD_INPUT,
                       near_names_remedy(&near, binary->arena, "`readelf -n` lists them"),
                       "%s has no USDT probe '%s'", binary->path, near.word);
}
