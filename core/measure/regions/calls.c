#include "measure/regions/calls.h"

#include "lib/buffer.h"

/* Begins that never end must not use up memory. */
#define DEEPEST 65536
/* A return probe fires once the return address is off the stack, and a probe at `ret` before. */
#define RETURN_ADDRESS_BYTES 8

/* A call that has begun. */
struct frame {
    uint64_t stack;
    struct {
        uint64_t at_begin;
        uint64_t nested; /* what calls within it have added to the sums already */
    } measures[];
};

struct thread {
    struct pair_key key;
    struct buffer frames;
    uint64_t *readings; /* the sum over CPUs of each count, then the latest of each CPU */
    bool has_called;
};

void calls_init(struct calls *calls, size_t count_count, size_t cpu_count)
{
    calls->count_count = count_count;
    calls->cpu_count = cpu_count;
    calls->threads = PAIR_MAP_OF(struct thread);
}

static size_t frame_size(const struct calls *calls)
{
    return offsetof(struct frame, measures[1 + calls->count_count]);
}

/* NULL if no call is open. */
static struct frame *innermost(const struct calls *calls, const struct thread *thread)
{
    const struct buffer *frames = &thread->frames;

    return frames->length ? (void *)(frames->data + frames->length - frame_size(calls)) : NULL;
}

static void pop(const struct calls *calls, struct thread *thread)
{
    const struct frame *frame = innermost(calls, thread);

    thread->frames.length -= frame_size(calls);

    struct frame *outer = innermost(calls, thread);
    for (size_t i = 0; outer && i <= calls->count_count; i++)
        outer->measures[i].nested += frame->measures[i].nested;
}

/* Those whose stack is gone were left by an exception or by longjmp. */
static void drop_frames_below(struct calls *calls, struct thread *thread, uint64_t stack)
{
    for (; thread->frames.length && innermost(calls, thread)->stack < stack; calls->unmatched++)
        pop(calls, thread);
}

static uint64_t measure_now(const struct thread *thread, const struct step *step, size_t index)
{
    return index ? thread->readings[index - 1] : step->time_ns;
}

static struct perfrig_error *begin(struct calls *calls, struct thread *thread,
                                   const struct step *step)
{
    size_t size = frame_size(calls);

    if (step->stack)
        drop_frames_below(calls, thread, step->stack + 1);
    if (thread->frames.length == DEEPEST * size) {
        thread->frames.length /= 2;
        memmove(thread->frames.data, thread->frames.data + thread->frames.length,
                thread->frames.length);
        calls->unmatched += DEEPEST / 2;
    }

    struct frame *frame = (void *)buffer_room(&thread->frames, size);
    TRY_ALLOC(frame);
    thread->frames.length += size;
    frame->stack = step->stack;
    for (size_t i = 0; i <= calls->count_count; i++) {
        frame->measures[i].at_begin = measure_now(thread, step, i);
        frame->measures[i].nested = 0;
    }
    return NULL;
}

static void end(struct calls *calls, struct thread *thread, const struct step *step)
{
    if (step->stack > RETURN_ADDRESS_BYTES)
        drop_frames_below(calls, thread, step->stack - RETURN_ADDRESS_BYTES);

    struct frame *frame = innermost(calls, thread);
    if (!frame || frame->stack > step->stack || frame->measures->at_begin > step->time_ns) {
        calls->unmatched++;
        return;
    }
    histogram_add(&calls->histogram, step->time_ns - frame->measures->at_begin);
    calls->thread_count += !thread->has_called;
    thread->has_called = true;
    for (size_t i = 0; i <= calls->count_count; i++) {
        uint64_t whole = measure_now(thread, step, i) - frame->measures[i].at_begin;

        calls->sums[i] += whole - frame->measures[i].nested;
        frame->measures[i].nested = whole;
    }
    pop(calls, thread);
}

/* A thread has a counter on each CPU. Each is read as the thread leaves, so their sum is whole. */
static struct perfrig_error *take_readings(const struct calls *calls, struct thread *thread,
                                           const struct step *step)
{
    size_t count = calls->count_count;

    if (!count)
        return NULL;
    TRY_ALLOC(thread->readings ||
              (thread->readings = calloc((1 + calls->cpu_count) * count, sizeof(uint64_t))));

    uint64_t *latest = thread->readings + (1 + step->cpu) * count;
    for (size_t i = 0; i < count; i++) {
        thread->readings[i] += step->counts[i] - MIN(latest[i], step->counts[i]);
        latest[i] = step->counts[i];
    }
    return NULL;
}

static void forget(struct calls *calls, struct thread *thread)
{
    drop_frames_below(calls, thread, UINT64_MAX);
    buffer_free(&thread->frames);
    free(thread->readings);
    *thread = (struct thread){.key = thread->key};
}

struct perfrig_error *calls_add(struct calls *calls, const struct step *step)
{
    /* All idle tasks have this number, and so have those outside our pid namespace. */
    if (!step->tid) {
        calls->unmatched += step->kind == STEP_BEGIN || step->kind == STEP_END;
        return NULL;
    }

    struct thread *thread = pair_map_get(&calls->threads, step->tid, 0);
    TRY_ALLOC(thread);
    if (step->kind == STEP_EXIT) {
        forget(calls, thread);
        return NULL;
    }
    TRY(take_readings(calls, thread, step));
    if (step->kind == STEP_END)
        end(calls, thread, step);
    return step->kind == STEP_BEGIN ? begin(calls, thread, step) : NULL;
}

void calls_abandon(struct calls *calls)
{
    for (size_t i = 0; i < calls->threads.count; i++)
        drop_frames_below(calls, pair_map_at(&calls->threads, i), UINT64_MAX);
}

void calls_free(struct calls *calls)
{
    for (size_t i = 0; i < calls->threads.count; i++)
        forget(calls, pair_map_at(&calls->threads, i));
    pair_map_free(&calls->threads);
}
