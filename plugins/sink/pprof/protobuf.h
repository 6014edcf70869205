/* As much of Protocol Buffers' wire format as profile.proto needs, and gzip around it. */
#ifndef SINK_PPROF_PROTOBUF_H
#define SINK_PPROF_PROTOBUF_H

#include "common/render/write.h"

/* An item of a packed list. */
void put_varint(struct buffer *bytes, uint64_t value);
void put_number(struct buffer *message, unsigned field, uint64_t value);
/* A message, a packed list or a string. Empties the part. */
void put_part(struct buffer *message, unsigned field, struct buffer *part);
struct perfrig_error *write_gzipped(const struct perfrig_host *host, const struct buffer *bytes);

#endif
