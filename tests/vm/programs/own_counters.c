/*
 * For arm64: opens the events that it is given, and counts loops of 2 instructions a round. For
 * each loop it prints the rounds, the read system calls made, and the first count and its status.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfrig/perfrig.h>

static void must(struct perfrig_error *error)
{
    if (error)
        errx(1, "%s", perfrig_error_cause(error));
}

static long reads_so_far(void)
{
    char text[512] = "";
    int fd = open("/proc/self/io", O_RDONLY);

    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        err(1, "/proc/self/io");
    close(fd);
    return strtol(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

int main(int argc, char **argv)
{
    struct perfrig_counters *counters;

    must(perfrig_counters_open(argv[1], &counters));
    for (int i = 2; i < argc; i++) {
        unsigned long rounds = strtoul(argv[i], NULL, 10);
        const struct perfrig_count *const *counts;
        long before = reads_so_far();
        size_t count;

        must(perfrig_counters_start(counters));
        __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
        must(perfrig_counters_stop(counters));
        must(perfrig_counters_read(counters, &counts, &count));
        printf("%s %ld %.0f %s\n", argv[i], reads_so_far() - before - 1, counts[0]->value,
               perfrig_count_status_name(counts[0]->status));
    }
    perfrig_counters_free(counters);
    return 0;
}
