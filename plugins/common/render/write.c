#include "common/render/write.h"

#include "common/render/utf8.h"

struct perfrig_error *buffer_write(struct buffer *text, const struct perfrig_host *host)
{
    if (text->failed)
        return utf8_explain_failure(host);
    if (text->length)
        host->output->write(host, text->data, text->length);
    buffer_clear(text);
    return NULL;
}
