/*
 * For arm64: marks loops of 2 instructions a round as the regions "short" (1,000 rounds) and
 * "long" (10,000,000), and prints how many read system calls the four marks made.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <perfrig/region.h>

/* Not counting the one that this makes. */
static long reads_so_far(void)
{
    char text[512] = "";
    int fd = open("/proc/self/io", O_RDONLY);

    if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
        err(1, "/proc/self/io");
    close(fd);
    return strtol(strstr(text, "syscr:") + strlen("syscr:"), NULL, 10);
}

static void marked_loop(const char *name, unsigned long rounds)
{
    perfrig_region_begin(name);
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
    perfrig_region_end(name);
}

int main(void)
{
    marked_loop("start-up", 1);

    long before = reads_so_far();
    marked_loop("short", 1000);
    marked_loop("long", 10000000);
    printf("reads: %ld\n", reads_so_far() - before - 1);
    return 0;
}
