/* Opens a file's DWARF. libdw reads and inflates every section at once, so it is shown only some.
 */
#include <libdeflate.h>
#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "symbols/modules/dwarf.h"

#define COMPRESSED_BY_ZSTD 2
#define MOST_COMPRESSION 1032 /* zlib can do no better, and DWARF comes nowhere near */
#define LARGEST_SECTION (UINT64_C(16) << 30)

/* "info" for ".debug_info" and ".zdebug_info"; NULL for what is not DWARF. */
static const char *kind_of_section(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name =
        elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);

    if (!name || *name++ != '.' || header->sh_type == SHT_NOBITS)
        return NULL;
    name += *name == 'z';
    return starts_with(name, "debug_") ? name + strlen("debug_") : NULL;
}

static bool is_listed(const char *kind, const char *const *kinds)
{
    while (*kinds && strcmp(*kinds, kind) != 0)
        kinds++;
    return *kinds;
}

static int inflate_bytes(uint32_t type, const void *from, size_t from_size, void *to, size_t size)
{
#ifdef HAVE_ZSTD
    if (type == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(to, size, from, from_size) == size ? 0 : ENOEXEC;
#endif
    if (type != ELFCOMPRESS_ZLIB)
        return type == COMPRESSED_BY_ZSTD ? ENOTSUP : ENOEXEC;

    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor)
        return ENOMEM;

    int code =
        libdeflate_zlib_decompress(decompressor, from, from_size, to, size, NULL) ? ENOEXEC : 0;
    libdeflate_free_decompressor(decompressor);
    return code;
}

/* libelf knows zstd only from 0.189 on, and its zlib would take a third of a large report's time.
 */
static int inflate_section(struct dwarf_file *file, Elf_Scn *section, GElf_Shdr *header,
                           const GElf_Chdr *compression)
{
    size_t skipped =
        gelf_getclass(file->elf) == ELFCLASS32 ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr);
    Elf_Data *data = elf_getdata(section, NULL);

    if (!data || data->d_size < skipped || compression->ch_size > LARGEST_SECTION ||
        compression->ch_size / MOST_COMPRESSION > data->d_size ||
        file->inflated_count == ARRAY_LENGTH(file->inflated))
        return ENOEXEC;

    void *bytes = file->inflated[file->inflated_count++] = malloc(compression->ch_size + 1);
    int code = bytes ? inflate_bytes(compression->ch_type, (char *)data->d_buf + skipped,
                                     data->d_size - skipped, bytes, compression->ch_size)
                     : ENOMEM;
    if (code)
        return code;
    data->d_buf = bytes;
    data->d_size = compression->ch_size;
    data->d_type = ELF_T_BYTE;
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    return gelf_update_shdr(section, header) ? 0 : ENOEXEC;
}

static int prepare_sections(struct dwarf_file *file, const char *const *kinds)
{
    int code = 0;

    for (Elf_Scn *section = NULL; !code && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        GElf_Chdr compression;
        const char *kind =
            gelf_getshdr(section, &header) ? kind_of_section(file->elf, &header) : NULL;

        if (kind && !is_listed(kind, kinds)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (kind && (header.sh_flags & SHF_COMPRESSED) &&
                   gelf_getchdr(section, &compression)) {
            code = inflate_section(file, section, &header, &compression);
        }
    }
    return code;
}

/* libdw reads past the end of a damaged section of strings. It has inflated them by now. */
static bool strings_are_whole(Elf *elf)
{
    static const char *const kinds[] = {"str", "line_str", NULL};

    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *kind = gelf_getshdr(section, &header) ? kind_of_section(elf, &header) : NULL;
        const Elf_Data *data = kind && is_listed(kind, kinds) ? elf_getdata(section, NULL) : NULL;

        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

int dwarf_file_open(struct dwarf_file *file, int fd, const char *const *kinds)
{
    if (!(file->elf = elf_open(fd)))
        return elf_failure();

    int code = prepare_sections(file, kinds);
    if (code)
        return elf_trouble() ?: code;
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return file->dwarf && strings_are_whole(file->elf) ? elf_trouble() : elf_failure();
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    while (file->inflated_count)
        free(file->inflated[--file->inflated_count]);
}
