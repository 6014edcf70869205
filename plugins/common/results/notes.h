/* Remarks on figures, each said once for all the measures that share it. */
#ifndef COMMON_RESULTS_NOTES_H
#define COMMON_RESULTS_NOTES_H

#include "common/render/page.h"
#include "common/results/figures.h"

#define LOCAL_NOTES(name) __attribute__((cleanup(notes_free))) struct notes name = {0}

/* A zeroed one is empty. */
struct notes {
    struct names remarks;
    struct buffer measures; /* a struct names for each remark */
    bool failed;
};

/* Empties the remark. */
void notes_add(struct notes *notes, const char *measure, struct buffer *remark);
/* Why the figure has no value. is_partly: its measure has one in another scope or group. */
void notes_add_missing(struct notes *notes, const struct figure *figure, bool is_partly);
void notes_draw(struct notes *notes, struct page *page);
void notes_free(struct notes *notes);

#endif
