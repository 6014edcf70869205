/* An ELF file's identity and functions. */
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <zlib.h>

#include "base/install.h"
#include "lib/buffer.h"
#include "symbols/go_table.h"
#include "symbols/modules/elf.h"

#define LARGEST_MINI_DEBUG_INFO (256 << 20)
#define INFLATION_STEP (256 << 10)

static void read_segments(Elf *elf, struct elf_facts *facts)
{
    GElf_Phdr header;
    GElf_Shdr text;
    GElf_Ehdr file;

    if (!gelf_getehdr(elf, &file))
        return;
    facts->entry = file.e_entry;
    facts->machine = file.e_machine;
    /* Before 6.1, `perf inject --jit` wrote files with sections alone. */
    if (!file.e_phnum && file.e_type == ET_DYN && elf_named_section(elf, ".text", &text))
        facts->segments[facts->segment_count++] =
            (struct code_segment){text.sh_offset, text.sh_size, text.sh_addr};
    for (int i = 0; facts->segment_count < MOST_CODE_SEGMENTS && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            facts->segments[facts->segment_count++] =
                (struct code_segment){header.p_offset, header.p_filesz, header.p_vaddr};
}

static Elf_Scn *go_section(Elf *elf)
{
    GElf_Shdr header;

    return elf_named_section(elf, ".gopclntab", &header)
               ?: elf_named_section(elf, ".data.rel.ro.gopclntab", &header);
}

static int read_facts(int fd, struct elf_facts *facts)
{
    Elf *elf = elf_open(fd);
    GElf_Shdr header;
    const void *id;

    *facts = (struct elf_facts){0};
    if (!elf)
        return elf_failure();

    ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
    if (length > 0) {
        facts->build_id.length = MIN(length, BUILD_ID_SIZE);
        memcpy(facts->build_id.bytes, id, facts->build_id.length);
    }
    const char *link = dwelf_elf_gnu_debuglink(elf, &facts->debug_checksum);
    snprintf(facts->debug_link, sizeof(facts->debug_link), "%s", link ? link : "");
    read_segments(elf, facts);
    facts->has_symtab = elf_named_section(elf, ".symtab", &header);
    facts->has_lines = elf_named_section(elf, ".debug_line", &header) ||
                       elf_named_section(elf, ".zdebug_line", &header);
    facts->is_go = go_section(elf) || elf_named_section(elf, ".note.go.buildid", &header);
    facts->is_dynamic = elf_named_section(elf, ".interp", &header);
    facts->has_debug_frame = elf_named_section(elf, ".debug_frame", &header) ||
                             elf_named_section(elf, ".zdebug_frame", &header);
    elf_end(elf);
    return elf_trouble();
}

static int read_checksum(int fd, uint32_t *checksum)
{
    uint8_t bytes[64 << 10];
    ssize_t got;

    *checksum = 0;
    for (off_t at = 0; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
        *checksum = (uint32_t)crc32(*checksum, bytes, (unsigned)got);
    return got ? EIO : 0;
}

/* False for all but code. */
static bool describe(Elf *elf, const GElf_Shdr *table, const GElf_Sym *symbol, uint16_t machine,
                     struct elf_function *function)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    GElf_Shdr section;

    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return false;
    *function = (struct elf_function){
        .name = elf_strptr(elf, table->sh_link, symbol->st_name),
        /* The lowest bit marks Thumb code. */
        .start = symbol->st_value & ~(uint64_t)(machine == EM_ARM ? 1 : 0),
        .size = symbol->st_size,
        .is_weak = GELF_ST_BIND(symbol->st_info) == STB_WEAK,
        .is_global = GELF_ST_BIND(symbol->st_info) == STB_GLOBAL,
    };
    /* In a stripped file, what follows a symbol may be any number of nameless functions. */
    if (!function->size && table->sh_type == SHT_SYMTAB) {
        function->size = section.sh_addr + section.sh_size - function->start;
        function->size_is_limit = true;
    }
    /* "$x" and the like mark the kind of instructions, on Arm and RISC-V. */
    return function->size && function->name && function->name[0] &&
           (type != STT_NOTYPE || function->name[0] != '$');
}

static int list_symbols(Elf *elf, const struct function_sink *sink)
{
    GElf_Ehdr file;
    GElf_Shdr table;
    GElf_Sym symbol;
    struct elf_function function;
    Elf_Scn *section = elf_named_section(elf, ".symtab", &table);

    if (!section && !(section = elf_named_section(elf, ".dynsym", &table)))
        return 0;

    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getehdr(elf, &file))
        return elf_failure();
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        if (describe(elf, &table, &symbol, file.e_machine, &function) &&
            !sink->add(sink->context, &function))
            return ENOMEM;
    return 0;
}

/* Leaves it empty if the bytes are damaged. */
static void inflate_xz(const Elf_Data *data, struct buffer *inflated)
{
    lzma_stream stream = {.next_in = data->d_buf, .avail_in = data->d_size};
    lzma_ret state = lzma_stream_decoder(&stream, LARGEST_MINI_DEBUG_INFO, 0);

    while (state == LZMA_OK && inflated->length < LARGEST_MINI_DEBUG_INFO &&
           (stream.next_out = (uint8_t *)buffer_room(inflated, INFLATION_STEP))) {
        stream.avail_out = INFLATION_STEP;
        state = lzma_code(&stream, LZMA_FINISH);
        buffer_set_length(inflated, stream.total_out);
    }
    lzma_end(&stream);
    inflated->failed |= state == LZMA_MEM_ERROR;
    if (state != LZMA_STREAM_END)
        buffer_clear(inflated);
}

/* MiniDebugInfo: a compressed ELF file with the symbols that .dynsym lacks. */
static int list_mini_symbols(Elf *elf, const struct function_sink *sink)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(elf_named_section(elf, ".gnu_debugdata", &header), NULL);
    LOCAL_BUFFER(inflated);

    if (data && data->d_buf)
        inflate_xz(data, &inflated);
    if (inflated.failed || !inflated.length)
        return inflated.failed ? ENOMEM : 0;

    Elf *inner = elf_memory(inflated.data, inflated.length);
    int code = inner ? list_symbols(inner, sink) : 0;
    elf_end(inner);
    return code == ENOEXEC ? 0 : code;
}

static int list_go_functions(Elf *elf, const struct function_sink *sink)
{
    GElf_Shdr text;
    const Elf_Data *data = elf_getdata(go_section(elf), NULL);

    if (!data || !data->d_buf || !elf_named_section(elf, ".text", &text))
        return 0;
    return go_table_list(data->d_buf, data->d_size,
                         (struct code_segment){.size = text.sh_size, .address = text.sh_addr},
                         sink->add, sink->context)
               ? 0
               : ENOMEM;
}

static int list_functions(int fd, elf_function_fn add, void *context)
{
    struct function_sink sink = {add, context};
    Elf *elf = elf_open(fd);
    int code = elf ? list_symbols(elf, &sink) : elf_failure();
    GElf_Shdr header;

    if (!code && !elf_named_section(elf, ".symtab", &header))
        code = list_mini_symbols(elf, &sink) ?: list_go_functions(elf, &sink);
    if (!code)
        code = plt_list(elf, &sink);
    elf_end(elf);
    return elf_trouble() ?: code;
}

MODULE_EXPORT const struct elf_module perfrig_module = {
    .facts = read_facts,
    .checksum = read_checksum,
    .functions = list_functions,
    .bounds = bounds_list,
    .open_frames = frames_open,
    .step = frames_step,
    .close_frames = frames_close,
    .open_lines = lines_open,
    .find_line = lines_find,
    .close_lines = lines_close,
};
