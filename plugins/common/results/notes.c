#include "common/results/notes.h"

#define MOST_COLONS 8

void notes_add(struct notes *notes, const char *measure, struct text *remark)
{
    size_t index = names_add(&notes->remarks, text_string(remark));
    struct names *measures = text_element(&notes->measures, index, sizeof(*measures));

    notes->failed |= remark->failed || !measures || names_add(measures, measure) == NO_NAME;
    remark->length = 0;
}

static void set_remark(struct text *remark, uint32_t status, const char *reason)
{
    remark->length = 0;
    text_puts(remark,
              status > PERFRIG_NOT_COUNTED ? perfrig_count_status_name(status) : "not counted");
    if (reason)
        text_printf(remark, ": %s", reason);
}

/* A metric's reason ends in that of the event which it lacks. It then joins that event's note. */
static bool find_cause(const struct notes *notes, const char *reason, struct text *remark)
{
    const char *colon = reason;

    for (int tries = 0; tries < MOST_COLONS && colon && (colon = strstr(colon, ": "));
         tries++, colon++)
        for (uint32_t status = PERFRIG_NOT_COUNTED; status <= PERFRIG_IMPLAUSIBLE; status++) {
            set_remark(remark, status, colon + 2);
            if (names_find(&notes->remarks, text_string(remark)) != NO_NAME)
                return true;
        }
    remark->length = 0;
    return false;
}

void notes_add_missing(struct notes *notes, const struct figure *figure)
{
    LOCAL_TEXT(remark);

    if (figure->kind == FIGURE_COUNT)
        set_remark(&remark, figure->status, figure->reason);
    else if (!find_cause(notes, figure->reason, &remark))
        text_printf(&remark, "no value%s%s", figure->reason ? ": " : "",
                    figure->reason ? figure->reason : "");
    notes_add(notes, figure->name, &remark);
}

void notes_draw(struct notes *notes, struct page *page)
{
    LOCAL_TEXT(lead);
    LOCAL_TEXT(remark);

    if (notes->remarks.count)
        page_gap(page);
    for (size_t i = 0; i < notes->remarks.count && !notes->failed; i++) {
        const struct names *measures = text_element(&notes->measures, i, sizeof(*measures));

        lead.length = 0;
        for (size_t m = 0; m < measures->count; m++)
            text_printf(&lead, "%s%s", names_at(measures, m), m + 1 < measures->count ? ", " : ":");
        text_puts(&remark, names_at(&notes->remarks, i));
        page_note(page, STYLE_CAUTION, text_string(&lead), &remark);
    }
    page->text.failed |= notes->failed || lead.failed;
}

void notes_free(struct notes *notes)
{
    for (size_t at = 0; at < notes->measures.length; at += sizeof(struct names))
        names_free((struct names *)(void *)(notes->measures.data + at));
    text_free(&notes->measures);
    names_free(&notes->remarks);
}
