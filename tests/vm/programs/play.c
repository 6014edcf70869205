/*
 * Plays hardware counters in an x86 guest:
 *
 *     play STEPS PAUSE_MS REGISTER...
 *
 * A REGISTER is mmio:OFFSET:WIDTH:STEP, in the ivshmem device, or msr:ADDRESS:WIDTH:STEP, on the
 * CPU that the program runs on (pin it). Each gains STEP, STEPS times, with a pause after each.
 * The pause is relative: a guest that the host has stalled never catches up in a burst.
 */
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define IVSHMEM_MEMORY "/sys/bus/pci/devices/0000:00:05.0/resource2"
#define IVSHMEM_BYTES (1 << 20)

static uint64_t next_number(char **text)
{
    if (**text != ':')
        errx(2, "a register is KIND:PLACE:WIDTH:STEP");
    return strtoull(*text + 1, text, 0);
}

static void advance_mmio(uint64_t offset, uint64_t width, uint64_t step)
{
    int fd = open(IVSHMEM_MEMORY, O_RDWR);
    char *base = mmap(NULL, IVSHMEM_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (base == MAP_FAILED)
        err(1, IVSHMEM_MEMORY);
    if (width == 32)
        *(volatile uint32_t *)(void *)(base + offset) += (uint32_t)step;
    else
        *(volatile uint64_t *)(void *)(base + offset) += step;
    munmap(base, IVSHMEM_BYTES);
    close(fd);
}

static void advance_msr(uint64_t address, uint64_t width, uint64_t step)
{
    char path[32];
    uint64_t value;

    snprintf(path, sizeof(path), "/dev/cpu/%d/msr", sched_getcpu());
    int fd = open(path, O_RDWR);
    if (fd < 0 || pread(fd, &value, sizeof(value), (off_t)address) < 0)
        err(1, "%s", path);
    value += step;
    if (width < 64)
        value &= (UINT64_C(1) << width) - 1;
    if (pwrite(fd, &value, sizeof(value), (off_t)address) < 0)
        err(1, "%s", path);
    close(fd);
}

static void advance(char *description)
{
    char *rest = strchrnul(description, ':');
    uint64_t place = next_number(&rest);
    uint64_t width = next_number(&rest);
    uint64_t step = next_number(&rest);

    if (strncmp(description, "msr:", 4) == 0)
        advance_msr(place, width, step);
    else
        advance_mmio(place, width, step);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: play STEPS PAUSE_MS REGISTER...");

    for (long steps = strtol(argv[1], NULL, 0); steps > 0; steps--) {
        for (int i = 3; i < argc; i++)
            advance(argv[i]);
        usleep((useconds_t)strtoul(argv[2], NULL, 0) * 1000);
    }
    return 0;
}
