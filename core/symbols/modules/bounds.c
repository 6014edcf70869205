/* What .eh_frame tells of functions beside their rules: where they lie, and how they keep frames.
 */
#include <dwarf.h>

#include "symbols/modules/dwarf.h"

/* What compilers and assemblers write on x86 and Arm, short of the large code model. */
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)

struct tally {
    size_t linked;   /* functions whose frame is found by the frame pointer */
    size_t unlinked; /* those that have a frame, and find it by the stack pointer */
};

/* R, for the encoding of addresses, is the last of the letters that have data. */
static bool has_usual_encoding(const Dwarf_CIE *cie)
{
    return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
           cie->augmentation_data_size &&
           cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

/* Only the majority matters, so an operand that looks like one of these does no harm. */
static void tally_frame(struct tally *tally, const uint8_t *rules, size_t size, uint16_t machine)
{
    const uint8_t by_frame_pointer[] = {DW_CFA_def_cfa_register, machine == EM_X86_64 ? 6 : 5};
    bool is_plt = memchr(rules, DW_CFA_def_cfa_expression, size);

    if (memmem(rules, size, by_frame_pointer, sizeof(by_frame_pointer)))
        tally->linked++;
    else if (!is_plt && memchr(rules, DW_CFA_def_cfa_offset, size))
        tally->unlinked++;
}

static int list_entries(Elf *elf, const struct function_sink *sink, struct tally *tally)
{
    GElf_Ehdr file;
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_named_section(elf, ".eh_frame", &header), NULL);
    Dwarf_CFI_Entry entry, cie;

    if (!data || !data->d_buf || !gelf_getehdr(elf, &file) ||
        (file.e_ident[EI_DATA] == ELFDATA2LSB) != (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__))
        return 0;
    for (Dwarf_Off at = 0, unused; !dwarf_next_cfi(file.e_ident, data, true, at, &at, &entry);) {
        struct {
            int32_t start;
            uint32_t size;
        } span;

        if (dwarf_cfi_cie_p(&entry) || (size_t)(entry.fde.end - entry.fde.start) < sizeof(span) ||
            dwarf_next_cfi(file.e_ident, data, true, entry.fde.CIE_pointer, &unused, &cie) ||
            !dwarf_cfi_cie_p(&cie) || !has_usual_encoding(&cie.cie))
            continue;
        memcpy(&span, entry.fde.start, sizeof(span));

        uint64_t here = header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)data->d_buf);
        struct elf_function function = {"", here + (uint64_t)(int64_t)span.start,
                                        .size = span.size};
        if (sink->add && !sink->add(sink->context, &function))
            return ENOMEM;
        /* Arm's ABI asks for frame pointers, though its rules seldom use them. */
        if (file.e_machine == EM_X86_64 || file.e_machine == EM_386)
            tally_frame(tally, entry.fde.start + sizeof(span),
                        (size_t)(entry.fde.end - entry.fde.start) - sizeof(span), file.e_machine);
    }
    return 0;
}

int bounds_list(int fd, elf_function_fn add, void *context, bool *lacks_frame_pointers)
{
    struct tally tally = {0};
    Elf *elf = elf_open(fd);
    int code =
        elf ? list_entries(elf, &(struct function_sink){add, context}, &tally) : elf_failure();

    elf_end(elf);
    *lacks_frame_pointers = tally.unlinked > tally.linked;
    return elf_trouble() ?: code;
}
