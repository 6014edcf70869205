#include "cli/cli.h"

#include <jansson.h>

void cli_put_text(const char *text, FILE *file)
{
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool is_c1_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] <= 0x9f;

        if (is_c1_control)
            fprintf(file, "\\u%04x", *++byte);
        else if (*byte < ' ' || *byte == 0x7f)
            fprintf(file, "\\x%02x", *byte);
        else
            fputc(*byte, file);
    }
}

struct perfrig_error *cli_put_json(struct json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2));

    json_decref(document);
    TRY_ALLOC(text);
    puts(text);
    return NULL;
}
