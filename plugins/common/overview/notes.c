#include "common/overview/notes.h"

void notes_add(struct notes *notes, const char *measure, struct text *remark)
{
    size_t index = names_add(&notes->remarks, text_string(remark));
    struct names *measures = text_element(&notes->measures, index, sizeof(*measures));

    notes->failed |= remark->failed || !measures || names_add(measures, measure) == NO_NAME;
    remark->length = 0;
}

void notes_add_missing(struct notes *notes, const struct figure *figure)
{
    LOCAL_TEXT(remark);

    if (figure->kind == FIGURE_COUNT && figure->status > PERFRIG_NOT_COUNTED)
        text_puts(&remark, perfrig_count_status_name(figure->status));
    else
        text_puts(&remark, figure->kind == FIGURE_COUNT ? "not counted" : "no value");
    if (figure->reason)
        text_printf(&remark, ": %s", figure->reason);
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
