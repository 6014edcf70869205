#include "server.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "common/try.h"

/* It brings a TLS library with it, which a run that only writes a file should not wait for. */
#define LIBRARY "libmicrohttpd.so.12"
#define MOST_CONNECTIONS 64U
#define IDLE_SECONDS 10U

#define FUNCTION(name) __typeof__(MHD_##name) *name
#define LOAD(server, library, name) ((server)->name = dlsym(library, "MHD_" #name))

struct server {
    FUNCTION(start_daemon);
    FUNCTION(stop_daemon);
    FUNCTION(create_response_from_buffer);
    FUNCTION(add_response_header);
    FUNCTION(queue_response);
    FUNCTION(destroy_response);

    struct MHD_Daemon *daemon;
    pthread_mutex_t lock; /* held only to swap or copy the text, never while sending it */
    struct buffer text;
};

static bool load_library(struct server *server)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

    return library && LOAD(server, library, start_daemon) && LOAD(server, library, stop_daemon) &&
           LOAD(server, library, create_response_from_buffer) &&
           LOAD(server, library, add_response_header) && LOAD(server, library, queue_response) &&
           LOAD(server, library, destroy_response);
}

static struct MHD_Response *copy_of(const struct server *server, const char *body)
{
    return server->create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
}

static enum MHD_Result answer(void *self, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    struct server *server = self;
    struct MHD_Response *response;
    unsigned status = MHD_HTTP_OK;

    (void)version, (void)upload, (void)upload_size, (void)request;
    if (strcmp(url, "/metrics") != 0)
        status = MHD_HTTP_NOT_FOUND;
    else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        status = MHD_HTTP_METHOD_NOT_ALLOWED;
    pthread_mutex_lock(&server->lock);
    response = copy_of(server, status == MHD_HTTP_OK ? buffer_text(&server->text)
                                                     : "perfrig serves only GET /metrics\n");
    pthread_mutex_unlock(&server->lock);
    if (!response)
        return MHD_NO;

    bool is_queued = server->add_response_header(response, "Content-Type",
                                                 "text/plain; version=0.0.4; charset=utf-8") &&
                     server->add_response_header(response, "Allow", "GET, HEAD") &&
                     server->queue_response(connection, status, response);
    server->destroy_response(response);
    return is_queued ? MHD_YES : MHD_NO;
}

static struct perfrig_error *start_daemon(const struct perfrig_host *host,
                                          const struct address *address, struct server *server)
{
    sigset_t all, before;
    int fd;

    if (!load_library(server))
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "install libmicrohttpd12, or give the sink a path", "cannot listen: %s",
                           dlerror());
    TRY(address_listen(host, address, &fd));
    /* Its thread must not take the signals that stop a run. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    server->daemon = server->start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    /* On failure the socket is left alone: whether the library closed it depends on how it failed.
     */
    return server->daemon ? NULL
                          : host->error(host, PERFRIG_SYSTEM_ERROR, NULL,
                                        "libmicrohttpd cannot serve on %s", address->text);
}

struct perfrig_error *server_start(const struct perfrig_host *host, const struct address *address,
                                   struct server **server)
{
    struct server *made = malloc(sizeof(*made));

    TRY_ALLOC(host, made);
    *made = (struct server){.lock = PTHREAD_MUTEX_INITIALIZER};
    struct perfrig_error *error = start_daemon(host, address, made);
    if (error)
        free(made);
    else
        *server = made;
    return error;
}

void server_swap(struct server *server, struct buffer *text)
{
    pthread_mutex_lock(&server->lock);
    struct buffer before = server->text;
    server->text = *text;
    pthread_mutex_unlock(&server->lock);
    *text = before;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    server->stop_daemon(server->daemon);
    buffer_free(&server->text);
    free(server);
}
