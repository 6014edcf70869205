/* Tells of the stacks of a run that were cut short, and what would keep them whole. */
#include "symbols/internal.h"
#include "symbols/symbols.h"

#define LARGEST_COPY 65528
#define HARM                                                                                       \
    "stacks that start with [truncated] lack their outer callers, whose totals are too low: "

static void tell_of_copy(size_t bytes, struct notices *notices)
{
    size_t advised = MIN(4 * roundup(bytes, 1024), LARGEST_COPY);

    if (bytes >= LARGEST_COPY)
        notices_warn(notices, HARM "they outgrow the largest copy that the kernel makes; "
                                   "build with frame pointers, and sample with callchain = fp");
    else
        notices_warn(notices,
                     HARM "each sample holds only %zu bytes of the stack; copy more with "
                          "[sampling] stack = %zuK (perf record: --call-graph dwarf,%zu)",
                     bytes, howmany(advised, 1024), advised);
}

/* Any program has a few of the other kinds: as it starts, grows its stack, and ends. */
static bool are_many(const struct run_facts *run, enum truncation kind)
{
    return run->truncations[kind] > MAX(run->examined / 100, 10);
}

/* The texts hold no counts, so that repeats do not say them again. */
void symbols_end_run(struct symbols *symbols, struct perfrig_sample_totals *totals,
                     struct notices *notices)
{
    const struct run_facts *run = &symbols->run;

    totals->has_truncated_stacks = run->examined >= totals->count;
    totals->truncated_stacks = 0;
    for (enum truncation kind = STACK_IS_WHOLE + 1;
         totals->has_truncated_stacks && kind < TRUNCATION_KINDS; kind++)
        totals->truncated_stacks += run->truncations[kind];

    notices_fail(notices, frame_pointers_check(symbols));
    if (run->truncations[CUT_BY_COPY])
        tell_of_copy(run->cut_at[CUT_BY_COPY], notices);
    if (run->truncations[CUT_BY_DEPTH])
        notices_warn(notices,
                     HARM "the kernel stopped at %zu frames; "
                          "sample again after sysctl kernel.perf_event_max_stack=%zu",
                     run->cut_at[CUT_BY_DEPTH], MIN(8 * run->cut_at[CUT_BY_DEPTH], 8000));
    if (run->truncations[CUT_BY_BRANCH_STACK])
        notices_warn(notices,
                     HARM "the CPU keeps no more calls; sample with callchain = fp or dwarf");
    if (are_many(run, CUT_BY_ABSENT_PAGE))
        notices_warn(notices,
                     HARM "the kernel's copy of the stack ends at a page that is not in memory; "
                          "build with frame pointers, and sample with callchain = fp");
    if (are_many(run, CUT_BY_NO_RULE))
        notices_warn(notices,
                     HARM "there is no rule to unwind the function after that mark; its file "
                          "must be built with -fasynchronous-unwind-tables");
    if (are_many(run, CUT_BY_NO_FILE))
        notices_warn(notices,
                     HARM "the file of the code after that mark is unreadable, missing or has "
                          "changed; put the build that was recorded back, or name its folder "
                          "with the option symfs");
}
