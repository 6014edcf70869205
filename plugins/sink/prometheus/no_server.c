/* In place of server.c, in a build without libmicrohttpd. */
#include "server.h"

struct perfrig_error *server_start(const struct perfrig_host *host, const struct address *address,
                                   struct server **server)
{
    (void)address;
    *server = NULL;
    return host->error(host, PERFRIG_UNAVAILABLE,
                       "install libmicrohttpd-dev and build it again, or give the sink a path",
                       "this perfrig was built without libmicrohttpd, so it cannot listen");
}

void server_swap(struct server *server, struct buffer *text)
{
    (void)server;
    (void)text;
}

void server_stop(struct server *server)
{
    (void)server;
}
