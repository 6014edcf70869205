/* An ELF file's identity and functions. */
#include <elfutils/libdwelf.h>
#include <stdio.h>

#include "base/install.h"
#include "symbols/modules/elf.h"

static void read_segments(Elf *elf, struct elf_facts *facts)
{
    GElf_Phdr header;
    GElf_Ehdr file;

    facts->entry = gelf_getehdr(elf, &file) ? file.e_entry : 0;
    for (int i = 0; facts->segment_count < MOST_CODE_SEGMENTS && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            facts->segments[facts->segment_count++] =
                (struct code_segment){header.p_offset, header.p_filesz, header.p_vaddr};
}

static int read_facts(int fd, struct elf_facts *facts)
{
    Elf *elf = elf_open(fd);
    GElf_Shdr header;
    GElf_Word checksum;
    const void *id;

    *facts = (struct elf_facts){0};
    if (!elf)
        return elf_failure();

    ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
    if (length > 0) {
        facts->build_id.length = MIN(length, BUILD_ID_SIZE);
        memcpy(facts->build_id.bytes, id, facts->build_id.length);
    }
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    snprintf(facts->debug_link, sizeof(facts->debug_link), "%s", link ? link : "");
    read_segments(elf, facts);
    facts->has_symtab = elf_named_section(elf, ".symtab", &header);
    facts->has_lines = elf_named_section(elf, ".debug_line", &header);
    facts->has_debug_frame = elf_named_section(elf, ".debug_frame", &header);
    elf_end(elf);
    return elf_trouble();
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

static int list_functions(int fd, bool (*add)(void *context, const struct elf_function *function),
                          void *context)
{
    struct function_sink sink = {add, context};
    Elf *elf = elf_open(fd);
    int code = elf ? list_symbols(elf, &sink) : elf_failure();

    if (!code)
        code = plt_list(elf, &sink);
    elf_end(elf);
    return elf_trouble() ?: code;
}

MODULE_EXPORT const struct elf_module perfrig_module = {
    .facts = read_facts,
    .functions = list_functions,
    .open_frames = frames_open,
    .step = frames_step,
    .close_frames = frames_close,
    .open_lines = lines_open,
    .find_line = lines_find,
    .close_lines = lines_close,
};
