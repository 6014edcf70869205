#include "address.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"
#define FORMS "write a port, such as 9464, or an address and a port: 0.0.0.0:9464 or [::]:9464"

static bool is_port(const char *text)
{
    unsigned long port = strtoul(text, NULL, 10);

    return !text[strspn(text, "0123456789")] && port >= 1 && port <= 65535;
}

struct perfrig_error *address_parse(const struct perfrig_host *host, const char *text,
                                    struct address *address)
{
    const char *colon = strrchr(text, ':');
    size_t length = colon ? (size_t)(colon - text) : 0;
    bool has_brackets = length > 2 && text[0] == '[' && text[length - 1] == ']';

    address->text = text;
    address->port = colon ? colon + 1 : text;
    if (!is_port(address->port) || length >= sizeof(address->node) ||
        (!has_brackets && strcspn(text, ":[]/ ") < length))
        return host->error(host, PERFRIG_BAD_INPUT, FORMS, "listen = %s is not an address", text);
    if (length)
        snprintf(address->node, sizeof(address->node), "%.*s", (int)length - 2 * has_brackets,
                 text + has_brackets);
    else
        snprintf(address->node, sizeof(address->node), LOOPBACK);
    return NULL;
}

/* Returns 0 or an errno. */
static int listen_at(const struct addrinfo *place, int *fd)
{
    int yes = 1;

    *fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0)
        return errno;
    if (!setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
        !bind(*fd, place->ai_addr, place->ai_addrlen) && !listen(*fd, SOMAXCONN))
        return 0;
    int code = errno;
    close(*fd);
    return code;
}

struct perfrig_error *address_listen(const struct perfrig_host *host, const struct address *address,
                                     int *fd)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *places;
    int code = getaddrinfo(address->node, address->port, &hints, &places);

    if (code)
        return host->error(host, PERFRIG_BAD_INPUT, FORMS, "cannot listen on %s: %s", address->text,
                           gai_strerror(code));
    for (const struct addrinfo *place = places; place; place = place->ai_next)
        if ((code = listen_at(place, fd)) != EAFNOSUPPORT && code != EADDRNOTAVAIL)
            break;
    freeaddrinfo(places);
    if (!code)
        return NULL;
    return host->error(
        host, PERFRIG_SYSTEM_ERROR, "choose a free port above 1023, and an address of this machine",
        "cannot listen on %s port %s: %s", address->node, address->port, strerror(code));
}
