/* Serves the latest text at /metrics from a thread of its own, so that no scraper delays a run. */
#ifndef SINK_PROMETHEUS_SERVER_H
#define SINK_PROMETHEUS_SERVER_H

#include "address.h"
#include "common/render/write.h"

struct server;

struct perfrig_error *server_start(const struct perfrig_host *host, const struct address *address,
                                   struct server **server);
/* Takes the text, and leaves the one before in its place. */
void server_swap(struct server *server, struct buffer *text);
/* Accepts NULL. */
void server_stop(struct server *server);

#endif
