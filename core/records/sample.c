/* Fields are in the order that the kernel writes them, which is not the order of their bits. */
#include "records/codec.h"

#define COMMON_FIELDS                                                                              \
    (PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |        \
     PERFRIG_FIELD_ADDR | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID | PERFRIG_FIELD_CPU |         \
     PERFRIG_FIELD_PERIOD | PERFRIG_FIELD_READ | PERFRIG_FIELD_CALLCHAIN)

/* Word by word, as compilers clear a struct of this size with an instruction slow to start. */
CURSOR_INLINE void clear_sample(struct perfrig_sample *sample)
{
#pragma GCC unroll 64
    for (size_t offset = 0; offset < sizeof(*sample); offset += sizeof(uint64_t))
        memset((char *)sample + offset, 0, sizeof(uint64_t));
}

CURSOR_INLINE void take_common(struct cursor *cursor, const struct perfrig_attr *attr,
                               uint64_t **scratch, struct perfrig_sample *sample)
{
    uint64_t fields = attr->sample_type;

    if (fields & PERFRIG_FIELD_IDENTIFIER)
        sample->id = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_IP)
        sample->ip = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_TID) {
        sample->pid = (int32_t)cursor_u32(cursor);
        sample->tid = (int32_t)cursor_u32(cursor);
    }
    if (fields & PERFRIG_FIELD_TIME)
        sample->time_ns = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_ADDR)
        sample->addr = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_ID)
        sample->id = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_STREAM_ID)
        sample->stream_id = cursor_u64(cursor);
    if (fields & PERFRIG_FIELD_CPU) {
        sample->cpu = cursor_u32(cursor);
        cursor_u32(cursor);
    }
    sample->period = fields & PERFRIG_FIELD_PERIOD ? cursor_u64(cursor) : attr_implied_period(attr);
    if (fields & PERFRIG_FIELD_READ) {
        struct reading reading;

        *cursor = take_reading(*cursor, attr->read_format, scratch, &reading);
        sample->enabled_ns = reading.enabled_ns;
        sample->running_ns = reading.running_ns;
        sample->values = reading.values;
        sample->value_count = reading.value_count;
    }
    if (fields & PERFRIG_FIELD_CALLCHAIN) {
        uint64_t length = cursor_u64(cursor);

        sample->callchain = take_words(cursor, length, 1, scratch);
        sample->callchain_length = (size_t)length;
    }
}

static void take_branches(struct cursor *cursor, const struct layout *layout, uint64_t **scratch,
                          struct perfrig_sample *sample)
{
    const size_t branch_words = sizeof(struct perfrig_branch) / sizeof(uint64_t);
    const void *bytes = cursor_take(cursor, sample->branch_count, sizeof(struct perfrig_branch));

    if (!bytes)
        return;
    sample->branches = bytes;
    if (layout->is_swapped || writer_is_big_endian(false) || (uintptr_t)bytes % sizeof(uint64_t)) {
        struct perfrig_branch *branches = (void *)*scratch;

        copy_words(bytes, sample->branch_count * branch_words, layout->is_swapped, scratch);
        if (writer_is_big_endian(layout->is_swapped))
            for (size_t i = 0; i < sample->branch_count; i++)
                branches[i].flags = branch_flags_from_big_endian(branches[i].flags);
        sample->branches = branches;
    }
    if (layout->has_branch_counters)
        sample->branch_counters = take_words(cursor, sample->branch_count, 1, scratch);
}

static void take_registers(struct cursor *cursor, uint64_t mask, uint64_t **scratch,
                           struct perfrig_registers *registers)
{
    registers->abi = cursor_u64(cursor);
    if (registers->abi) {
        registers->mask = mask;
        registers->values = take_words(cursor, (uint64_t)__builtin_popcountll(mask), 1, scratch);
    }
}

static void take_stack(struct cursor *cursor, struct perfrig_sample *sample)
{
    uint64_t size = cursor_u64(cursor);

    if (!size)
        return;
    sample->stack_user = cursor_take(cursor, size, 1);

    uint64_t valid = cursor_u64(cursor);
    if (valid > size)
        cursor_fail(cursor);
    sample->stack_user_size = (size_t)size;
    sample->stack_user_valid = (size_t)valid;
}

static void take_weight_struct(struct cursor *cursor, const struct layout *layout,
                               struct perfrig_sample *sample)
{
    uint64_t word = cursor_u64(cursor);

    sample->weight = (uint32_t)word;
    sample->ins_lat = (uint16_t)(word >> 32);
    *(layout->is_powerpc ? &sample->p_stage_cyc : &sample->retire_lat) = (uint16_t)(word >> 48);
}

/* What follows the branch stack's count and index. Returns the bytes left over, or -1. */
static ssize_t take_tail(struct cursor cursor, const struct layout *layout, uint64_t **scratch,
                         struct perfrig_sample *sample)
{
    uint64_t fields = sample->fields;

    if (sample->branch_count)
        take_branches(&cursor, layout, scratch, sample);
    if (fields & PERFRIG_FIELD_REGS_USER)
        take_registers(&cursor, layout->attr->sample_regs_user, scratch, &sample->regs_user);
    if (fields & PERFRIG_FIELD_STACK_USER)
        take_stack(&cursor, sample);
    if (fields & PERFRIG_FIELD_WEIGHT_STRUCT)
        take_weight_struct(&cursor, layout, sample);
    else if (fields & PERFRIG_FIELD_WEIGHT)
        sample->weight = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_DATA_SRC)
        sample->data_src = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_TRANSACTION)
        sample->transaction = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_REGS_INTR)
        take_registers(&cursor, layout->attr->sample_regs_intr, scratch, &sample->regs_intr);
    if (fields & PERFRIG_FIELD_PHYS_ADDR)
        sample->phys_addr = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_CGROUP)
        sample->cgroup = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_DATA_PAGE_SIZE)
        sample->data_page_size = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_CODE_PAGE_SIZE)
        sample->code_page_size = cursor_u64(&cursor);
    if (fields & PERFRIG_FIELD_AUX) {
        uint64_t size = cursor_u64(&cursor);

        sample->aux = cursor_take(&cursor, size, 1);
        sample->aux_size = (size_t)size;
    }
    return cursor.overran ? -1 : (ssize_t)cursor_left(&cursor);
}

/* After an empty branch stack, the kernel may have left the index out. Only the length tells. */
static bool fits_without_hw_index(struct cursor cursor, const struct layout *layout,
                                  uint64_t *scratch, struct perfrig_sample copy)
{
    return take_tail(cursor, layout, &scratch, &copy) == 0;
}

static bool take_rare(struct cursor cursor, const struct layout *layout, uint64_t **scratch,
                      struct perfrig_sample *sample)
{
    if (sample->fields & PERFRIG_FIELD_RAW) {
        sample->raw_size = cursor_u32(&cursor);
        sample->raw = cursor_take(&cursor, sample->raw_size, 1);
    }
    if (sample->fields & PERFRIG_FIELD_BRANCH_STACK) {
        uint64_t count = cursor_u64(&cursor);

        if (count > PERFRIG_RECORD_MAX_SIZE)
            return false;
        sample->branch_count = (size_t)count;
        if (layout->attr->branch_sample_type & BRANCH_HW_INDEX &&
            (count || !fits_without_hw_index(cursor, layout, *scratch, *sample))) {
            sample->branch_hw_index = cursor_u64(&cursor);
            sample->flags |= PERFRIG_SAMPLE_HAS_HW_INDEX;
        }
    }
    return take_tail(cursor, layout, scratch, sample) >= 0;
}

CURSOR_INLINE bool take_sample(const struct layout *layout, bool is_swapped, const void *bytes,
                               uint64_t **scratch, struct perfrig_sample *sample)
{
    struct record_header header = record_header_at(bytes, is_swapped);
    struct cursor cursor = open_body(bytes, header, is_swapped);

    clear_sample(sample);
    sample->event = layout->event;
    sample->fields = layout->attr->sample_type;
    sample->misc = header.misc;
    take_common(&cursor, layout->attr, scratch, sample);
    if (sample->fields & ~COMMON_FIELDS)
        return take_rare(cursor, layout, scratch, sample);
    return !cursor.overran;
}

bool decode_sample(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_sample *sample)
{
    /* A copy for each byte order, so that no field has to ask. */
    return layout->is_swapped ? take_sample(layout, true, bytes, scratch, sample)
                              : take_sample(layout, false, bytes, scratch, sample);
}
