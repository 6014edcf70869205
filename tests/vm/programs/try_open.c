/*
 * Opens one event, and prints "ok" or the name of the kernel's errno:
 *
 *     try_open TYPE CONFIG CPU [sample | exclude]
 *
 * A CPU of -1 means this task.
 */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: try_open TYPE CONFIG CPU [sample | exclude]");

    const char *option = argc > 4 ? argv[4] : "";
    long cpu = strtol(argv[3], NULL, 0);
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = (__u32)strtoul(argv[1], NULL, 0),
        .config = strtoull(argv[2], NULL, 0),
        .sample_period = strcmp(option, "sample") == 0 ? 1000 : 0,
        .exclude_kernel = strcmp(option, "exclude") == 0,
    };
    long fd = syscall(SYS_perf_event_open, &attr, cpu < 0 ? 0 : -1, cpu, -1, 0);

    puts(fd < 0 ? strerrorname_np(errno) : "ok");
    return 0;
}
