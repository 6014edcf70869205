/* The private modules that hold heavy libraries, such as libdw. They use nothing of the core. */
#ifndef CORE_SYMBOLS_MODULE_H
#define CORE_SYMBOLS_MODULE_H

#include <elf.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define BUILD_ID_SIZE 20
#define MOST_CODE_SEGMENTS 8
/* DWARF's numbers for the general registers of every supported machine lie below this. */
#define UNWIND_REGISTERS 33

/* Cut or padded with zeros to the size that recordings hold. All zero if there is none. */
struct build_id {
    uint8_t bytes[BUILD_ID_SIZE];
    uint32_t length;
};

struct code_segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
};

struct elf_facts {
    struct build_id build_id;
    struct code_segment segments[MOST_CODE_SEGMENTS];
    size_t segment_count;
    uint64_t entry;
    char debug_link[NAME_MAX + 1];
    uint32_t debug_checksum; /* of the file that the link names */
    uint16_t machine;
    bool is_go;
    bool is_dynamic;
    bool has_symtab;
    bool has_lines;
    bool has_debug_frame;
};

struct elf_function {
    const char *name;
    uint64_t start;
    uint64_t size;
    bool size_is_limit; /* it has none of its own, and this is the rest of its section */
    bool is_weak;
    bool is_global;
};

/* False without memory, like the next. */
typedef bool (*elf_function_fn)(void *context, const struct elf_function *function);

/* Texts that are not known are NULL. */
struct source_line {
    const char *folder; /* in which it was compiled */
    const char *file;
    uint32_t line;
};

struct inlined_call {
    const char *name; /* of the function that was called, mangled; it lasts for the visit */
    const char *file; /* of the call */
    uint32_t line;
};

typedef bool (*inlined_call_fn)(void *context, const struct inlined_call *call);

/* A thread's registers, by DWARF number, and the copy of its stack. */
struct unwind_state {
    uint64_t registers[UNWIND_REGISTERS];
    uint64_t known; /* a bit for each */
    uint64_t pc;
    bool was_interrupted; /* pc is not a return address */
    unsigned stack_pointer;
    unsigned word_size;
    const uint8_t *stack;
    uint64_t stack_address;
    size_t stack_size;
};

/* Reads a word from the copy of the stack; false if it lies outside. */
static inline bool unwind_read(const struct unwind_state *state, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - state->stack_address;
    uint32_t half;

    if (offset >= state->stack_size || state->stack_size - offset < state->word_size)
        return false;
    if (state->word_size == sizeof(*value)) {
        memcpy(value, state->stack + offset, sizeof(*value));
    } else {
        memcpy(&half, state->stack + offset, sizeof(half));
        *value = half;
    }
    return true;
}

enum unwind_step {
    UNWIND_DONE, /* the state is now the caller's */
    UNWIND_END,  /* it has no caller */
    UNWIND_PAST_COPY,
    UNWIND_FAILED,
    UNWIND_NO_RULE,
    UNWIND_NO_MEMORY,
};

struct frames;
struct lines;

/* Calls return 0, ENOEXEC, ENOMEM or EIO. None keeps its descriptor or maps the file, which may
 * change. */
struct elf_module {
    int (*facts)(int fd, struct elf_facts *facts);
    /* As .gnu_debuglink has it. */
    int (*checksum)(int fd, uint32_t *checksum);
    /* From .symtab if there is one, else from all that stripping leaves; and the PLT. */
    int (*functions)(int fd, elf_function_fn add, void *context);
    /* Nameless ones, from .eh_frame. `add` may be NULL. */
    int (*bounds)(int fd, elf_function_fn add, void *context, bool *lacks_frame_pointers);

    /* From .eh_frame, or else from .debug_frame. */
    int (*open_frames)(int fd, bool debug_frame, struct frames **frames);
    enum unwind_step (*step)(struct frames *frames, uint64_t address, struct unwind_state *state);
    void (*close_frames)(struct frames *frames);

    /* ENOTSUP where they are compressed with zstd, and this was built without. */
    int (*open_lines)(int fd, struct lines **lines);
    /* Then visits the inlined calls, innermost first, unless that is NULL. Texts last until close.
     */
    int (*find_line)(struct lines *lines, uint64_t address, struct source_line *found,
                     inlined_call_fn visit, void *context);
    void (*close_lines)(struct lines *lines);
};

struct demangle_module {
    /* To be freed; NULL if the name is not mangled. */
    char *(*demangle)(const char *name, bool with_parameters);
};

struct debuginfod_module {
    /* Gives an errno, or else a path to be freed. */
    int (*fetch)(const struct build_id *id, bool wants_debug_file, char **path);
};

#endif
