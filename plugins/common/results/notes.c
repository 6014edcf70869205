#include "common/results/notes.h"

#define MOST_COLONS 8

void notes_add(struct notes *notes, const char *measure, struct buffer *remark)
{
    size_t index = names_add(&notes->remarks, buffer_text(remark));
    struct names *measures = buffer_element(&notes->measures, index, sizeof(*measures));

    notes->failed |= remark->failed || !measures || names_add(measures, measure) == NO_NAME;
    buffer_clear(remark);
}

static void set_remark(struct buffer *remark, const char *where, uint32_t status,
                       const char *reason)
{
    buffer_clear(remark);
    buffer_puts(remark, where);
    buffer_puts(remark,
                status > PERFRIG_NOT_COUNTED ? perfrig_count_status_name(status) : "not counted");
    if (reason)
        buffer_printf(remark, ": %s", reason);
}

/* A metric's reason ends in that of the event which it lacks. It then joins that event's note. */
static bool find_cause(const struct notes *notes, const char *where, const char *reason,
                       struct buffer *remark)
{
    const char *colon = reason;

    for (int tries = 0; tries < MOST_COLONS && colon && (colon = strstr(colon, ": "));
         tries++, colon++)
        for (uint32_t status = PERFRIG_NOT_COUNTED; status <= PERFRIG_IMPLAUSIBLE; status++) {
            set_remark(remark, where, status, colon + 2);
            if (names_find(&notes->remarks, buffer_text(remark)) != NO_NAME)
                return true;
        }
    buffer_clear(remark);
    return false;
}

void notes_add_missing(struct notes *notes, const struct figure *figure, bool is_partly)
{
    const char *where = is_partly ? "where missing, " : "";
    LOCAL_BUFFER(remark);

    if (figure->kind == FIGURE_COUNT || figure->status == PERFRIG_IMPLAUSIBLE)
        set_remark(&remark, where, figure->status, figure->reason);
    else if (!find_cause(notes, where, figure->reason, &remark))
        buffer_printf(&remark, "%sno value%s%s", where, figure->reason ? ": " : "",
                      figure->reason ? figure->reason : "");
    notes_add(notes, figure->name, &remark);
}

void notes_draw(struct notes *notes, struct page *page)
{
    LOCAL_BUFFER(lead);
    LOCAL_BUFFER(remark);

    if (notes->remarks.count)
        page_gap(page);
    for (size_t i = 0; i < notes->remarks.count && !notes->failed; i++) {
        const struct names *measures = buffer_element(&notes->measures, i, sizeof(*measures));

        buffer_clear(&lead);
        for (size_t m = 0; m < measures->count; m++)
            buffer_printf(&lead, "%s%s", names_at(measures, m),
                          m + 1 < measures->count ? ", " : ":");
        buffer_puts(&remark, names_at(&notes->remarks, i));
        page_note(page, STYLE_CAUTION, buffer_text(&lead), &remark);
    }
    page->text.failed |= notes->failed || lead.failed;
}

void notes_free(struct notes *notes)
{
    for (size_t at = 0; at < notes->measures.length; at += sizeof(struct names))
        names_free((struct names *)(void *)(notes->measures.data + at));
    buffer_free(&notes->measures);
    names_free(&notes->remarks);
}
