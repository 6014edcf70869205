#include "symbols/modules/elf.h"

Elf *elf_open(int fd)
{
    errno = 0;
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(elf) == ELF_K_ELF)
        return elf;
    elf_end(elf);
    return NULL;
}

Elf_Scn *elf_named_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *found = gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS
                                ? elf_strptr(elf, names, header->sh_name)
                                : NULL;

        if (found && !strcmp(found, name))
            return section;
    }
    return NULL;
}
