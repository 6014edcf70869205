/* A profile in words and tables. Text is added as it is: escape it for the output. */
#ifndef COMMON_PROFILE_TEXT_H
#define COMMON_PROFILE_TEXT_H

#include "common/profile/profile.h"
#include "common/render/grid.h"

#define PROFILE_NOTHING_SAMPLED                                                                    \
    "the job samples nothing: add -e '{cpu-clock}:S', or give a group `sampling = NAME`"

/* The last part of its file's path, or "[unknown]". */
const char *profile_library(const struct perfrig_symbol *symbol);
void profile_add_library_cell(struct grid *grid, const struct profile *profile,
                              const struct perfrig_symbol *symbol);
/* With its parameters where that tells it from another; NULL if it has no name. */
const char *profile_name(const struct perfrig_symbol *symbol);
/*
 * A node's label: a thread's name, a function's, "libc.so.6+0x1f0a2" or "[libc.so.6]". Its line
 * follows if it has one, and then the mark if it was inlined.
 */
void profile_add_node_name(struct buffer *text, const struct profile_node *node, const char *mark);
/* The same for a function, or for nameless code at that address (0 for all of it). */
void profile_add_place(struct buffer *text, const struct perfrig_symbol *symbol, uint64_t address);
/* "cycles", with the group where there are several; and in a title, likewise the workload. */
void profile_add_event(struct buffer *text, const struct profile_series *series);
void profile_add_title(struct buffer *text, const struct profile *profile,
                       const struct profile_series *series);
/* "1,200 samples, 1.201 s", and how many the filters left out. */
void profile_add_amount(struct buffer *text, const struct profile_series *series);

/* Adds lines that each end in a NUL: why names are missing, most samples first. */
void profile_add_gaps(struct buffer *lines, const struct profile *profile, size_t most);
/* Likewise: what to bear in mind about the members' columns. */
void profile_add_caveats(struct buffer *lines, const struct profile_series *series);
/* For a terminal: a line with the title and the amount. */
void profile_draw_heading(struct buffer *text, const struct profile *profile,
                          const struct profile_series *series);
/* For a terminal: lines like those above, which it empties. */
void profile_draw_notes(struct buffer *text, const struct perfrig_output_info *output,
                        struct buffer *lines);
/* For a terminal: the gaps, and how many samples were taken, lost and throttled. */
void profile_draw_footer(struct buffer *text, const struct profile *profile,
                         const struct perfrig_results *results);

/* table.c */

/* Largest first, by self or by total weight; to be freed. NULL without memory. */
const struct profile_row **profile_sorted_rows(const struct profile_series *series, bool by_total);
/* Headings, and a line for each row: shares, samples, members, metrics and names. */
struct perfrig_error *profile_fill_grid(const struct profile *profile,
                                        const struct profile_series *series,
                                        const struct profile_row *const *rows, size_t count,
                                        struct grid *grid);

#endif
