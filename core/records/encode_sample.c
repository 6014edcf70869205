#include "records/codec.h"

CURSOR_INLINE void put_common(struct pen *pen, const struct perfrig_attr *attr,
                              const struct perfrig_sample *sample)
{
    uint64_t fields = attr->sample_type;

    if (fields & PERFRIG_FIELD_IDENTIFIER)
        pen_u64(pen, sample->id);
    if (fields & PERFRIG_FIELD_IP)
        pen_u64(pen, sample->ip);
    if (fields & PERFRIG_FIELD_TID) {
        pen_u32(pen, (uint32_t)sample->pid);
        pen_u32(pen, (uint32_t)sample->tid);
    }
    if (fields & PERFRIG_FIELD_TIME)
        pen_u64(pen, sample->time_ns);
    if (fields & PERFRIG_FIELD_ADDR)
        pen_u64(pen, sample->addr);
    if (fields & PERFRIG_FIELD_ID)
        pen_u64(pen, sample->id);
    if (fields & PERFRIG_FIELD_STREAM_ID)
        pen_u64(pen, sample->stream_id);
    if (fields & PERFRIG_FIELD_CPU) {
        pen_u32(pen, sample->cpu);
        pen_u32(pen, 0);
    }
    if (fields & PERFRIG_FIELD_PERIOD)
        pen_u64(pen, sample->period);
    if (fields & PERFRIG_FIELD_READ)
        *pen = put_reading(*pen, attr->read_format,
                           &(struct reading){sample->enabled_ns, sample->running_ns, sample->values,
                                             sample->value_count});
    if (fields & PERFRIG_FIELD_CALLCHAIN) {
        pen_u64(pen, sample->callchain_length);
        put_words(pen, sample->callchain, sample->callchain_length);
    }
}

CURSOR_INLINE void put_raw(struct pen *pen, const struct perfrig_sample *sample)
{
    size_t padding = padding_after(sizeof(uint32_t) + sample->raw_size);

    pen_u32(pen, (uint32_t)(sample->raw_size + padding));
    pen_bytes(pen, sample->raw, sample->raw_size);
    pen_bytes(pen, NULL, padding);
}

/* The index is written even after an empty stack, since perf always expects it. */
CURSOR_INLINE void put_branches(struct pen *pen, uint64_t branch_type,
                                const struct perfrig_sample *sample)
{
    bool is_big_endian = writer_is_big_endian(pen->is_swapped);

    pen_u64(pen, sample->branch_count);
    if (branch_type & BRANCH_HW_INDEX)
        pen_u64(pen, sample->branch_hw_index);
    for (size_t i = 0; i < sample->branch_count; i++) {
        const struct perfrig_branch *branch = &sample->branches[i];

        pen_u64(pen, branch->from);
        pen_u64(pen, branch->to);
        pen_u64(pen, is_big_endian ? branch_flags_to_big_endian(branch->flags) : branch->flags);
    }
    if (sample->branch_counters || branch_type & BRANCH_COUNTERS)
        put_words(pen, sample->branch_counters, sample->branch_count);
}

CURSOR_INLINE void put_registers(struct pen *pen, uint64_t mask,
                                 const struct perfrig_registers *registers)
{
    bool has_values = registers->abi && registers->mask == mask;

    pen_u64(pen, has_values ? registers->abi : 0);
    if (has_values)
        put_words(pen, registers->values, (size_t)__builtin_popcountll(mask));
}

CURSOR_INLINE void put_sized(struct pen *pen, const void *bytes, size_t size)
{
    pen_u64(pen, size + padding_after(size));
    pen_bytes(pen, bytes, size);
    pen_bytes(pen, NULL, padding_after(size));
}

CURSOR_INLINE void put_rare(struct pen *pen, const struct perfrig_attr *attr,
                            const struct perfrig_sample *sample)
{
    uint64_t fields = attr->sample_type;

    if (fields & PERFRIG_FIELD_RAW)
        put_raw(pen, sample);
    if (fields & PERFRIG_FIELD_BRANCH_STACK)
        put_branches(pen, attr->branch_sample_type, sample);
    if (fields & PERFRIG_FIELD_REGS_USER)
        put_registers(pen, attr->sample_regs_user, &sample->regs_user);
    if (fields & PERFRIG_FIELD_STACK_USER) {
        put_sized(pen, sample->stack_user, sample->stack_user_size);
        if (sample->stack_user_size)
            pen_u64(pen, sample->stack_user_valid);
    }
    if (fields & PERFRIG_FIELD_WEIGHT_STRUCT)
        pen_u64(pen, (uint32_t)sample->weight | (uint64_t)sample->ins_lat << 32 |
                         (uint64_t)(sample->retire_lat | sample->p_stage_cyc) << 48);
    else if (fields & PERFRIG_FIELD_WEIGHT)
        pen_u64(pen, sample->weight);
    if (fields & PERFRIG_FIELD_DATA_SRC)
        pen_u64(pen, sample->data_src);
    if (fields & PERFRIG_FIELD_TRANSACTION)
        pen_u64(pen, sample->transaction);
    if (fields & PERFRIG_FIELD_REGS_INTR)
        put_registers(pen, attr->sample_regs_intr, &sample->regs_intr);
    if (fields & PERFRIG_FIELD_PHYS_ADDR)
        pen_u64(pen, sample->phys_addr);
    if (fields & PERFRIG_FIELD_CGROUP)
        pen_u64(pen, sample->cgroup);
    if (fields & PERFRIG_FIELD_DATA_PAGE_SIZE)
        pen_u64(pen, sample->data_page_size);
    if (fields & PERFRIG_FIELD_CODE_PAGE_SIZE)
        pen_u64(pen, sample->code_page_size);
    if (fields & PERFRIG_FIELD_AUX)
        put_sized(pen, sample->aux, sample->aux_size);
}

size_t encode_sample(const struct perfrig_attr *attr, bool is_swapped,
                     const struct perfrig_sample *sample, void *bytes, size_t capacity)
{
    struct pen pen = start_record(bytes, capacity, is_swapped, PERFRIG_RECORD_SAMPLE, sample->misc);

    put_common(&pen, attr, sample);
    put_rare(&pen, attr, sample);
    return finish_record(&pen, bytes);
}
