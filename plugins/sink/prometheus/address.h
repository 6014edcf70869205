/* The `listen` option: PORT, HOST:PORT or [IPV6]:PORT. */
#ifndef SINK_PROMETHEUS_ADDRESS_H
#define SINK_PROMETHEUS_ADDRESS_H

#include <netdb.h>
#include <perfrig/plugin.h>

struct address {
    const char *text;
    char node[NI_MAXHOST];
    const char *port;
};

/* Without a host, it is loopback. The address points into the text. */
struct perfrig_error *address_parse(const struct perfrig_host *host, const char *text,
                                    struct address *address);
struct perfrig_error *address_listen(const struct perfrig_host *host, const struct address *address,
                                     int *fd);

#endif
