#include "symbols/go_table.h"

#include "records/cursor.h"

#define MAGIC_1_16 0xfffffffa
#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* After its last function, the linker pads the code and may add a few stubs. */
#define MOST_PADDING 4096

struct go_table {
    const uint8_t *bytes;
    size_t size;
    size_t word_size;
    size_t field_size; /* in the list: a word, or from 1.18 on a 32-bit offset */
    uint64_t count;
    uint64_t text; /* what the functions' addresses are relative to */
    uint64_t names;
    uint64_t list;
};

/* 0 past the end. */
static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t size)
{
    if (offset > table->size || table->size - offset < size)
        return 0;
    return size == 4 ? load_u32(table->bytes + offset, false)
                     : load_u64(table->bytes + offset, false);
}

static uint64_t header_word(const struct go_table *table, size_t index)
{
    return number_at(table, 8 + index * table->word_size, table->word_size);
}

/* The list has an address and an offset for each function, and then the end of the last. */
static uint64_t list_field(const struct go_table *table, uint64_t index)
{
    return number_at(table, table->list + index * table->field_size, table->field_size);
}

static bool read_header(struct go_table *table, struct code_segment text)
{
    uint64_t magic = number_at(table, 0, 4);
    bool is_relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;

    if ((!is_relative && magic != MAGIC_1_16) || table->size < 8 ||
        (table->bytes[7] != 4 && table->bytes[7] != 8))
        return false;
    table->word_size = table->bytes[7];
    table->field_size = is_relative ? 4 : table->word_size;
    table->count = header_word(table, 0);
    table->names = header_word(table, 2 + is_relative);
    table->list = header_word(table, 6 + is_relative);
    if (table->names > table->size || table->list > table->size ||
        table->count > (table->size - table->list) / (2 * table->field_size))
        return false;
    if (!is_relative || (table->text = header_word(table, 2)))
        return true;
    /* The file may leave that to the loader. Go's code starts the section only if it fills it. */
    table->text = text.address;
    return text.size - list_field(table, 2 * table->count) < MOST_PADDING;
}

bool go_table_list(const uint8_t *bytes, size_t size, struct code_segment text, elf_function_fn add,
                   void *context)
{
    struct go_table table = {.bytes = bytes, .size = size};

    if (!read_header(&table, text))
        return true;
    for (uint64_t i = 0; i < table.count; i++) {
        uint64_t start = list_field(&table, 2 * i), end = list_field(&table, 2 * i + 2);
        uint64_t details = table.list + list_field(&table, 2 * i + 1);
        uint64_t name = table.names + number_at(&table, details + table.field_size, 4);

        if (end <= start || name >= size || !memchr(bytes + name, '\0', MIN(size - name, 65536)))
            continue;

        struct elf_function function = {(const char *)bytes + name, table.text + start,
                                        .size = end - start};
        if (!add(context, &function))
            return false;
    }
    return true;
}
