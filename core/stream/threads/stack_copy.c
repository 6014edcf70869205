#include "stream/threads/stack_copy.h"

struct perfrig_sample stack_copy_sample(const struct buffer *stack, int32_t pid, int32_t tid)
{
    struct perfrig_sample sample = {.pid = pid, .tid = tid};

    if (!stack->length)
        return sample;
    memcpy(&sample, stack->data, sizeof(sample));
    sample.callchain = (const void *)(stack->data + sizeof(sample));
    sample.regs_user.values = sample.callchain + sample.callchain_length;
    sample.stack_user = sample.regs_user.values + __builtin_popcountll(sample.regs_user.mask);
    return sample;
}

struct perfrig_error *stack_copy_keep(struct buffer *stack, const struct perfrig_sample *sample)
{
    const uint64_t kept = PERFRIG_FIELD_IP | PERFRIG_FIELD_CPU | PERFRIG_FIELD_CALLCHAIN |
                          PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_STACK_USER;
    struct perfrig_sample copy = {.fields = sample->fields & kept,
                                  .misc = sample->misc,
                                  .ip = sample->ip,
                                  .pid = sample->pid,
                                  .tid = sample->tid,
                                  .cpu = sample->cpu,
                                  .callchain_length = sample->callchain_length,
                                  .regs_user = sample->regs_user,
                                  .stack_user_size = sample->stack_user_size,
                                  .stack_user_valid = sample->stack_user_valid};

    buffer_clear(stack);
    buffer_append(stack, &copy, sizeof(copy));
    buffer_append(stack, sample->callchain, sample->callchain_length * sizeof(uint64_t));
    buffer_append(stack, sample->regs_user.values,
                  (size_t)__builtin_popcountll(sample->regs_user.mask) * sizeof(uint64_t));
    buffer_append(stack, sample->stack_user, sample->stack_user_valid);
    if (stack->failed)
        buffer_clear(stack);
    TRY_ALLOC(!stack->failed);
    return NULL;
}
