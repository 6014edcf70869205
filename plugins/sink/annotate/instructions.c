/* A function's instructions, through Capstone. */
#include <capstone.h>
#include <elf.h>
#include <inttypes.h>

#include "common/profile/text.h"
#include "common/try.h"
#include "function.h"
#include "lib/human.h"

/* A longer function shows only what is this near to a sample. */
#define LONGEST_SHOWN_WHOLE 512
#define CONTEXT_BYTES 24

struct listing {
    const struct function *function;
    struct grid *grid;
    csh decoder;
    cs_insn *instruction;
    size_t next_row;
    struct perfrig_location shown; /* beside the instruction before */
    bool is_skipping;
};

static void listing_close(struct listing *listing)
{
    if (listing->instruction)
        cs_free(listing->instruction, 1);
    if (listing->decoder)
        cs_close(&listing->decoder);
}

static bool is_shown(const struct listing *listing, uint64_t address)
{
    const struct function *function = listing->function;
    size_t next = listing->next_row;

    return function->size <= LONGEST_SHOWN_WHOLE ||
           function->host->option_number(function->host, "whole") ||
           (next && address - function->rows[next - 1]->address <= CONTEXT_BYTES) ||
           (next < function->row_count && function->rows[next]->address - address <= CONTEXT_BYTES);
}

static struct perfrig_error *add_source_cell(struct listing *listing, uint64_t address)
{
    const struct perfrig_host *host = listing->function->host;
    struct perfrig_frame frame = function_frame(listing->function, address);
    const struct perfrig_location *location = NULL;
    size_t count = 0;
    LOCAL_BUFFER(text);

    TRY(host->symbols->locations(host, &frame, &location, &count));
    if (location->file &&
        (location->file != listing->shown.file || location->line != listing->shown.line))
        buffer_printf(&text, "%s:%u", basename(location->file), location->line);
    listing->shown = *location;
    grid_take(listing->grid, STYLE_DIM | STYLE_SHRINK, &text);
    return NULL;
}

static struct perfrig_error *add_instruction(struct listing *listing, uint64_t address,
                                             const char *mnemonic, const char *operands)
{
    const struct function *function = listing->function;
    const struct profile_row *row =
        listing->next_row < function->row_count ? function->rows[listing->next_row] : NULL;
    bool has_samples = row && row->address == address, was_skipping = listing->is_skipping;
    struct grid *grid = listing->grid;

    listing->next_row += has_samples;
    listing->is_skipping = !is_shown(listing, address);
    if (listing->is_skipping && was_skipping)
        return NULL;
    grid_cell(grid, STYLE_BOLD | STYLE_RIGHT,
              has_samples ? human_share((double)row->weight / (double)function->weight).text : "");
    grid_cell(grid, STYLE_RIGHT, has_samples ? human_count(row->samples).text : "");
    if (listing->is_skipping) {
        grid_cell(grid, STYLE_DIM | STYLE_RIGHT, "...");
        listing->shown.file = NULL;
    } else {
        grid_printf(grid, STYLE_DIM | STYLE_RIGHT, "%" PRIx64, address);
        TRY(add_source_cell(listing, address));
        grid_printf(grid, STYLE_SHRINK, "%s%s%s", mnemonic, *operands ? " " : "", operands);
    }
    grid_end_row(grid);
    return NULL;
}

/* A sampled address starts an instruction, so decoding finds its way again at each. */
static struct perfrig_error *add_instructions(struct listing *listing, const uint8_t *code,
                                              size_t step)
{
    const struct function *function = listing->function;
    uint64_t end = function->start + function->size;

    for (uint64_t address = function->start; address < end;) {
        size_t row = listing->next_row, size;

        row += row < function->row_count && function->rows[row]->address == address;

        uint64_t limit = row < function->row_count ? function->rows[row]->address : end,
                 next = address;
        const uint8_t *at = code ? code + (address - function->start) : NULL;
        size = limit - address;
        if (code && cs_disasm_iter(listing->decoder, &at, &size, &next, listing->instruction)) {
            TRY(add_instruction(listing, address, listing->instruction->mnemonic,
                                listing->instruction->op_str));
        } else {
            TRY(add_instruction(listing, address, code ? "(not decoded)" : "", ""));
            next = step ? MIN(address + step, limit) : limit;
        }
        address = next;
    }
    return NULL;
}

struct perfrig_error *instructions_fill_grid(const struct function *function, struct grid *grid,
                                             struct buffer *notes)
{
    const struct perfrig_host *host = function->host;
    struct perfrig_frame frame = function_frame(function, function->start);
    CLEANUP(listing_close) struct listing listing = {.function = function, .grid = grid};
    const void *code = NULL;
    uint32_t machine = EM_NONE;

    TRY(host->symbols->code(host, &frame, &code, &machine));

    bool is_arm = machine == EM_AARCH64;
    if (!code || (!is_arm && machine != EM_X86_64 && machine != EM_386)) {
        buffer_printf(notes, "no instructions: %s%c",
                      code ? "only those of x86 and arm64 are decoded"
                           : "no file with this code is at hand",
                      '\0');
        code = NULL;
    } else {
        TRY_ALLOC(host, !cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86,
                                 is_arm              ? CS_MODE_ARM
                                 : machine == EM_386 ? CS_MODE_32
                                                     : CS_MODE_64,
                                 &listing.decoder) &&
                            (listing.instruction = cs_malloc(listing.decoder)));
        if (!is_arm && !host->option_number(host, "syntax"))
            cs_option(listing.decoder, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    }
    grid_heading(grid, STYLE_RIGHT, "share");
    grid_heading(grid, STYLE_RIGHT, "samples");
    grid_heading(grid, STYLE_RIGHT, "address");
    grid_heading(grid, STYLE_PLAIN, "line");
    grid_heading(grid, STYLE_PLAIN, "instruction");
    grid_end_row(grid);
    return add_instructions(&listing, code, code && is_arm ? 4 : 0);
}
