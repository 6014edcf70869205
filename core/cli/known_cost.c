/*
 * known-cost WORKLOAD N: the program that `perfrig doctor --verify` measures. What must have an
 * exact cost is in assembly, so that no compiler can change it.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/macros.h"

#define LINE_BYTES 64
#define BLOCK_BYTES (8 << 20)
/* Any seed but 0 does for the xorshift generator that tosses the coin. */
#define SEED UINT64_C(0x9e3779b97f4a7c15)

static char *map_memory(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory != MAP_FAILED)
        return memory;
    perror("known-cost: cannot map memory");
    exit(EXIT_FAILURE);
}

static void fault(uint64_t count)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    char *page = map_memory(size);

    for (; count; count--) {
        *(volatile char *)page = 1;
        madvise(page, size, MADV_DONTNEED);
    }
}

#if defined(__x86_64__)
#include <cpuid.h>
#define HAS_ASSEMBLY

static void loop(uint64_t rounds)
{
    uint64_t sum = 0;

    __asm__ volatile("1: add %0, %1\n xor %0, %1\n dec %0\n jnz 1b"
                     : "+r"(rounds), "+r"(sum)
                     :
                     : "cc");
}

static void branch_on_sign(uint64_t value)
{
    __asm__ volatile("test %0, %0\n js 1f\n nop\n 1:" : : "r"(value) : "cc");
}

/* Where there is a clflushopt, clflush waits for each line, and would take seconds. */
static void flush(const char *block)
{
    unsigned unused, features = 0;

    __get_cpuid_count(7, 0, &unused, &features, &unused, &unused);
    for (const char *line = block; line < block + BLOCK_BYTES; line += LINE_BYTES)
        if (features & bit_CLFLUSHOPT)
            __asm__ volatile("clflushopt %0" : : "m"(*line));
        else
            __asm__ volatile("clflush %0" : : "m"(*line));
    __asm__ volatile("mfence" : : : "memory");
}
#elif defined(__aarch64__)
#define HAS_ASSEMBLY

static void loop(uint64_t rounds)
{
    uint64_t sum = 0;

    __asm__ volatile("1: add %1, %1, %0\n eor %1, %1, %0\n subs %0, %0, #1\n b.ne 1b"
                     : "+r"(rounds), "+r"(sum)
                     :
                     : "cc");
}

static void branch_on_sign(uint64_t value)
{
    __asm__ volatile("tbnz %0, #63, 1f\n nop\n 1:" : : "r"(value));
}

static void flush(const char *block)
{
    for (const char *line = block; line < block + BLOCK_BYTES; line += LINE_BYTES)
        __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
    __asm__ volatile("dsb sy" : : : "memory");
}
#endif

#ifdef HAS_ASSEMBLY
static void coin(uint64_t tosses)
{
    for (uint64_t state = SEED; tosses; tosses--) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        branch_on_sign(state);
    }
}

/* Flushing makes every line travel to or from DRAM, however large the caches are. */
static void move_lines(uint64_t bytes, bool writes)
{
    char *block = memset(map_memory(BLOCK_BYTES), 1, BLOCK_BYTES);

    flush(block);
    for (uint64_t round = 0; round < bytes / BLOCK_BYTES; round++) {
        for (volatile char *line = block; line < block + BLOCK_BYTES; line += LINE_BYTES)
            if (writes)
                *line = (char)(round | 0x80);
            else
                (void)*line;
        flush(block);
    }
}

static void read_memory(uint64_t bytes)
{
    move_lines(bytes, false);
}

static void write_memory(uint64_t bytes)
{
    move_lines(bytes, true);
}
#endif

static const struct {
    const char *name;
    void (*run)(uint64_t cost);
} workloads[] = {
    {"fault", fault},
#ifdef HAS_ASSEMBLY
    {"loop", loop},   {"coin", coin}, {"read", read_memory}, {"write", write_memory},
#endif
};

int main(int argc, char **argv)
{
    uint64_t cost = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;

    for (size_t i = 0; cost && i < ARRAY_LENGTH(workloads); i++) {
        if (!strcmp(argv[1], workloads[i].name)) {
            workloads[i].run(cost);
            return EXIT_SUCCESS;
        }
    }
    fputs("known-cost: no such workload; all but `fault N` are for x86-64 and arm64\n", stderr);
    return EXIT_FAILURE;
}
