/* Samples. Fields are in the order that the kernel writes them, which is not the order of their
 * bits. */
#include "records/codec.h"

#define COMMON_FIELDS                                                                              \
    (PERFRIG_FIELD_IDENTIFIER | PERFRIG_FIELD_IP | PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |        \
     PERFRIG_FIELD_ADDR | PERFRIG_FIELD_ID | PERFRIG_FIELD_STREAM_ID | PERFRIG_FIELD_CPU |         \
     PERFRIG_FIELD_PERIOD | PERFRIG_FIELD_READ | PERFRIG_FIELD_CALLCHAIN)

/* In pieces, as compilers clear a struct of this size with an instruction slow to start. */
CURSOR_INLINE void clear_sample(struct perfrig_sample *sample)
{
    const size_t piece = 32;

#pragma GCC unroll 16
    for (size_t offset = 0; offset < sizeof(*sample); offset += piece)
        memset((char *)sample + offset, 0, MIN(piece, sizeof(*sample) - offset));
}

/* If the sample has that field. */
#define CODE_FIELD(field, member)                                                                  \
    do {                                                                                           \
        if (fields & PERFRIG_FIELD_##field)                                                        \
            CODE(codec, sample->member);                                                           \
    } while (0)

CURSOR_INLINE void code_common(struct codec *codec, const struct perfrig_attr *attr,
                               struct perfrig_sample *sample)
{
    uint64_t fields = attr->sample_type;

    CODE_FIELD(IDENTIFIER, id);
    CODE_FIELD(IP, ip);
    CODE_FIELD(TID, pid);
    CODE_FIELD(TID, tid);
    CODE_FIELD(TIME, time_ns);
    CODE_FIELD(ADDR, addr);
    CODE_FIELD(ID, id);
    CODE_FIELD(STREAM_ID, stream_id);
    if (fields & PERFRIG_FIELD_CPU) {
        CODE(codec, sample->cpu);
        code_gap(codec, sizeof(uint32_t));
    }
    if (fields & PERFRIG_FIELD_PERIOD)
        CODE(codec, sample->period);
    else if (!codec->is_writing)
        sample->period = attr_implied_period(attr);
    if (fields & PERFRIG_FIELD_READ)
        code_reading(codec, attr->read_format, READING_OF(*sample));
    if (fields & PERFRIG_FIELD_CALLCHAIN) {
        code_count(codec, &sample->callchain_length);
        code_words(codec, &sample->callchain, sample->callchain_length, 1);
    }
}

/* Bytes after their size, which has `width` bytes itself. Writing pads them to whole words. */
CURSOR_INLINE void code_payload(struct codec *codec, size_t width, const void **bytes, size_t *size)
{
    size_t padding = codec->is_writing ? padding_after(width + *size) : 0;
    size_t padded = codec->is_writing ? *size + padding : 0;
    uint32_t narrow = (uint32_t)padded;

    if (width == sizeof(narrow))
        CODE(codec, narrow);
    else
        code_count(codec, &padded);
    if (!codec->is_writing)
        *size = width == sizeof(narrow) ? narrow : padded;
    code_bytes(codec, bytes, *size);
    code_gap(codec, padding);
}

/* Branch flags are bit fields, which a big-endian writer packs from the top down. */
static uint64_t repack_branch_flags(uint64_t flags, bool to_big_endian)
{
    /* mispred, predicted, in_tx, abort, cycles, type, spec, new_type, priv, and the unused rest. */
    static const uint8_t widths[] = {1, 1, 1, 1, 16, 4, 2, 4, 3, 31};
    uint64_t repacked = 0;
    unsigned low = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(widths); low += widths[i++]) {
        unsigned high = 64 - low - widths[i];
        uint64_t mask = (UINT64_C(1) << widths[i]) - 1;

        repacked |= to_big_endian ? (flags >> low & mask) << high : (flags >> high & mask) << low;
    }
    return repacked;
}

static void code_big_endian_branches(struct codec *codec, struct perfrig_sample *sample)
{
    if (!codec->is_writing)
        sample->branches = (void *)*codec->scratch;
    for (size_t i = 0; i < sample->branch_count && !codec->cursor.overran; i++) {
        struct perfrig_branch branch = {0};

        if (codec->is_writing)
            branch = sample->branches[i];
        branch.flags = repack_branch_flags(branch.flags, true);
        CODE(codec, branch.from);
        CODE(codec, branch.to);
        CODE(codec, branch.flags);
        branch.flags = repack_branch_flags(branch.flags, false);
        if (!codec->is_writing && !codec->cursor.overran)
            *codec->scratch = mempcpy(*codec->scratch, &branch, sizeof(branch));
    }
}

CURSOR_INLINE void code_branches(struct codec *codec, const struct layout *layout,
                                 struct perfrig_sample *sample)
{
    const uint64_t *words = (const void *)sample->branches;

    if (writer_is_big_endian(codec->cursor.is_swapped)) {
        struct codec copy = *codec;

        code_big_endian_branches(&copy, sample);
        *codec = copy;
    } else {
        code_words(codec, &words, sample->branch_count, sizeof(*sample->branches) / sizeof(*words));
        if (!codec->is_writing)
            sample->branches = (const void *)words;
    }
    if (layout->has_branch_counters)
        code_words(codec, &sample->branch_counters, sample->branch_count, 1);
}

CURSOR_INLINE void code_registers(struct codec *codec, uint64_t mask,
                                  struct perfrig_registers *registers)
{
    uint64_t abi = codec->is_writing && registers->mask == mask ? registers->abi : 0;

    CODE(codec, abi);
    if (abi && !codec->is_writing)
        *registers = (struct perfrig_registers){abi, mask, NULL};
    if (abi)
        code_words(codec, &registers->values, (size_t)__builtin_popcountll(mask), 1);
}

CURSOR_INLINE void code_stack(struct codec *codec, struct perfrig_sample *sample)
{
    code_payload(codec, sizeof(uint64_t), &sample->stack_user, &sample->stack_user_size);
    if (sample->stack_user_size)
        code_count(codec, &sample->stack_user_valid);
    if (!codec->is_writing && !sample->stack_user_size)
        sample->stack_user = NULL;
    if (!codec->is_writing && sample->stack_user_valid > sample->stack_user_size)
        cursor_fail(&codec->cursor);
}

CURSOR_INLINE void code_weight_struct(struct codec *codec, const struct layout *layout,
                                      struct perfrig_sample *sample)
{
    uint64_t word = (uint32_t)sample->weight | (uint64_t)sample->ins_lat << 32 |
                    (uint64_t)(sample->retire_lat | sample->p_stage_cyc) << 48;

    CODE(codec, word);
    if (codec->is_writing)
        return;
    sample->weight = (uint32_t)word;
    sample->ins_lat = (uint16_t)(word >> 32);
    *(layout->is_powerpc ? &sample->p_stage_cyc : &sample->retire_lat) = (uint16_t)(word >> 48);
}

/* What follows the branch stack's count and index. */
CURSOR_INLINE void code_tail(struct codec *codec, const struct layout *layout,
                             struct perfrig_sample *sample)
{
    uint64_t fields = layout->attr->sample_type;

    if (fields & PERFRIG_FIELD_BRANCH_STACK && sample->branch_count)
        code_branches(codec, layout, sample);
    if (fields & PERFRIG_FIELD_REGS_USER)
        code_registers(codec, layout->attr->sample_regs_user, &sample->regs_user);
    if (fields & PERFRIG_FIELD_STACK_USER)
        code_stack(codec, sample);
    if (fields & PERFRIG_FIELD_WEIGHT_STRUCT)
        code_weight_struct(codec, layout, sample);
    else
        CODE_FIELD(WEIGHT, weight);
    CODE_FIELD(DATA_SRC, data_src);
    CODE_FIELD(TRANSACTION, transaction);
    if (fields & PERFRIG_FIELD_REGS_INTR)
        code_registers(codec, layout->attr->sample_regs_intr, &sample->regs_intr);
    CODE_FIELD(PHYS_ADDR, phys_addr);
    CODE_FIELD(CGROUP, cgroup);
    CODE_FIELD(DATA_PAGE_SIZE, data_page_size);
    CODE_FIELD(CODE_PAGE_SIZE, code_page_size);
    if (fields & PERFRIG_FIELD_AUX)
        code_payload(codec, sizeof(uint64_t), &sample->aux, &sample->aux_size);
}

/* After an empty branch stack, the kernel may have left the index out. Only the length tells. */
static bool fits_without_hw_index(struct codec codec, const struct layout *layout,
                                  struct perfrig_sample copy)
{
    uint64_t *scratch = *codec.scratch;

    codec.scratch = &scratch;
    code_tail(&codec, layout, &copy);
    return !codec.cursor.overran && !cursor_left(&codec.cursor);
}

CURSOR_INLINE void code_rare(struct codec *codec, const struct layout *layout,
                             struct perfrig_sample *sample)
{
    const struct perfrig_attr *attr = layout->attr;
    bool has_branches = attr->sample_type & PERFRIG_FIELD_BRANCH_STACK;

    if (attr->sample_type & PERFRIG_FIELD_RAW)
        code_payload(codec, sizeof(uint32_t), &sample->raw, &sample->raw_size);
    if (has_branches)
        code_count(codec, &sample->branch_count);
    /* The index is written even after an empty stack, since perf always expects it. */
    if (has_branches && attr->branch_sample_type & BRANCH_HW_INDEX &&
        (codec->is_writing || sample->branch_count ||
         !fits_without_hw_index(*codec, layout, *sample))) {
        CODE(codec, sample->branch_hw_index);
        if (!codec->is_writing)
            sample->flags |= PERFRIG_SAMPLE_HAS_HW_INDEX;
    }
    code_tail(codec, layout, sample);
}

/* perf writes the sum for each stack when it ends, and dates it after anything else. */
#define OFF_CPU_SUM_TIME (UINT64_MAX << 32)

/* Since Linux 6.16 the wait is in the raw data, and the fields outside it are another thread's. */
static bool unpack_off_cpu(bool is_swapped, uint64_t **scratch, struct perfrig_sample *sample)
{
    struct codec codec = {cursor_over(sample->raw, sample->raw_size, is_swapped), false, scratch};
    int32_t ids[2];

    if (sample->time_ns >= OFF_CPU_SUM_TIME)
        sample->fields &= ~(uint64_t)PERFRIG_FIELD_TIME;
    if (!(sample->fields & PERFRIG_FIELD_RAW))
        return true;
    CODE(&codec, ids[0]);
    CODE(&codec, ids[1]);
    CODE(&codec, sample->period);
    code_count(&codec, &sample->callchain_length);
    code_words(&codec, &sample->callchain, sample->callchain_length, 1);
    if (codec.cursor.overran)
        return false;

    /* For a wait that is no sum, some releases have the thread before its process, which is older.
     */
    bool is_reversed = (sample->fields & PERFRIG_FIELD_TIME) && ids[0] > ids[1];
    sample->pid = ids[is_reversed];
    sample->tid = ids[!is_reversed];
    sample->ip = sample->callchain_length > 1 ? sample->callchain[1] : 0;
    sample->misc = (sample->misc & ~PERFRIG_MISC_MODE_MASK) | PERFRIG_MODE_USER;
    sample->fields |= PERFRIG_FIELD_TID | PERFRIG_FIELD_PERIOD | PERFRIG_FIELD_CALLCHAIN;
    return true;
}

CURSOR_INLINE bool decode_in_order(const struct layout *layout, bool is_swapped, const void *bytes,
                                   uint64_t **scratch, struct perfrig_sample *sample)
{
    struct record_header header = record_header_at(bytes, is_swapped);
    struct codec codec = start_reading(bytes, header, is_swapped, scratch);

    clear_sample(sample);
    sample->event = layout->event;
    sample->fields = layout->attr->sample_type;
    sample->misc = header.misc;
    code_common(&codec, layout->attr, sample);
    if (sample->fields & ~COMMON_FIELDS)
        code_rare(&codec, layout, sample);
    return !codec.cursor.overran &&
           (!layout->is_off_cpu || unpack_off_cpu(is_swapped, scratch, sample));
}

bool decode_sample(const struct layout *layout, const void *bytes, uint64_t **scratch,
                   struct perfrig_sample *sample)
{
    /* A copy for each byte order, so that no field has to ask. */
    return layout->is_swapped ? decode_in_order(layout, true, bytes, scratch, sample)
                              : decode_in_order(layout, false, bytes, scratch, sample);
}

size_t encode_sample(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_sample *sample, void *bytes, size_t capacity)
{
    struct codec codec = start_writing(bytes, capacity, is_swapped);

    code_common(&codec, attr, (struct perfrig_sample *)sample);
    if (attr->sample_type & ~COMMON_FIELDS) {
        struct layout layout = {.attr = attr,
                                .has_branch_counters = sample->branch_counters ||
                                                       attr->branch_sample_type & BRANCH_COUNTERS};

        code_rare(&codec, &layout, (struct perfrig_sample *)sample);
    }
    return finish_writing(codec, bytes, PERFRIG_RECORD_SAMPLE, sample->misc);
}
