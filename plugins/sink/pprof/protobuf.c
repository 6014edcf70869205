#include "protobuf.h"

#define ZLIB_CONST
#include <zlib.h>

#include "common/try.h"

#define LENGTH_DELIMITED 2
#define WITH_GZIP_HEADER (MAX_WBITS + 16)

void put_varint(struct buffer *bytes, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        buffer_putc(bytes, (char)(value | 0x80));
    buffer_putc(bytes, (char)value);
}

void put_number(struct buffer *message, unsigned field, uint64_t value)
{
    put_varint(message, field << 3);
    put_varint(message, value);
}

void put_part(struct buffer *message, unsigned field, struct buffer *part)
{
    put_varint(message, field << 3 | LENGTH_DELIMITED);
    put_varint(message, part->length);
    buffer_append(message, part->data, part->length);
    message->failed |= part->failed;
    buffer_clear(part);
}

struct perfrig_error *write_gzipped(const struct perfrig_host *host, const struct buffer *bytes)
{
    z_stream stream = {.next_in = (const Bytef *)bytes->data, .avail_in = (uInt)bytes->length};
    Bytef piece[64 << 10];

    if (bytes->length > INT32_MAX)
        return host->error(host, PERFRIG_SYSTEM_ERROR, "filter the samples",
                           "the profile is over pprof's limit of 2 GB");
    TRY_ALLOC(host,
              !bytes->failed && deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_HEADER, 8,
                                             Z_DEFAULT_STRATEGY) == Z_OK);
    for (int state = Z_OK; state == Z_OK;) {
        stream.next_out = piece;
        stream.avail_out = sizeof(piece);
        state = deflate(&stream, Z_FINISH);
        host->output->write(host, piece, sizeof(piece) - stream.avail_out);
    }
    deflateEnd(&stream);
    return NULL;
}
