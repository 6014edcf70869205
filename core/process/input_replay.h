/* Gives each run of a workload the same standard input. */
#ifndef CORE_PROCESS_INPUT_REPLAY_H
#define CORE_PROCESS_INPUT_REPLAY_H

#include <poll.h>

#include "base/error.h"

/* A terminal or another device is simply shared. */
enum input_kind {
    INPUT_SHARED,
    INPUT_FILE,   /* rewound for each run */
    INPUT_PIPE,   /* what runs have read of these two is kept, */
    INPUT_SOCKET, /* and fed to the next through a pipe */
};

struct input_replay {
    enum input_kind kind;
    off_t start; /* in a file */
    int kept_fd; /* of a pipe or a socket */
};

struct perfrig_error *input_replay_open(struct input_replay *replay);
/* A zeroed one is closed. */
void input_replay_close(struct input_replay *replay);
/* Refuses a path that only the first run could read, such as the shell's <(command) gives. */
struct perfrig_error *input_replay_check_path(const char *path);
/* The same for a word of a command. */
struct perfrig_error *input_replay_check_word(const char *word);

/* One run's input, in its supervisor. These return 0 or an errno. */
struct input_feed {
    const struct input_replay *replay;
    int pipe_fd; /* -1 if there is nothing more to do */
    off_t sent;
    off_t kept;
    bool is_offering; /* no run has read yet, so what is sent is a copy of what still waits */
};

/* *input_fd is to become the command's standard input, unless it is -1. */
int input_feed_start(struct input_feed *feed, const struct input_replay *replay, int *input_fd);
/* Serve the feed whenever this is ready. */
struct pollfd input_feed_wait(const struct input_feed *feed);
int input_feed_serve(struct input_feed *feed, short events);
struct perfrig_error *input_feed_explain(int code);

#endif
