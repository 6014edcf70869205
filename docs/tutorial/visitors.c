/* Reads one visitor's number from each line of a log, and says how many visitors there were.
 * It is slow on purpose, in two ways: the tutorial beside it finds both. */
#include <stdio.h>
#include <unistd.h>

enum {
    SLOTS = 1 << 17
};

/* Keeps this small program's functions apart, as those of a larger one would be. */
#define SEPARATE __attribute__((noinline))

static unsigned table[SLOTS]; /* 0 marks a free slot */

SEPARATE static int next_byte(void)
{
    unsigned char byte;
    return read(STDIN_FILENO, &byte, 1) == 1 ? byte : EOF;
}

/* Gives 0 at the end of the log. */
SEPARATE static unsigned next_visitor(void)
{
    unsigned visitor = 0;

    for (int byte = next_byte(); byte >= '0' && byte <= '9'; byte = next_byte())
        visitor = visitor * 10 + (unsigned)(byte - '0');
    return visitor;
}

/* Gives 1 if the visitor is new. */
SEPARATE static int remember(unsigned visitor)
{
    unsigned slot = 0;

    while (table[slot] && table[slot] != visitor)
        slot = (slot + 1) % SLOTS;
    if (table[slot])
        return 0;
    table[slot] = visitor;
    return 1;
}

int main(int argc, char **argv)
{
    int visitors = 0;

    if (argc != 2 || !freopen(argv[1], "r", stdin)) {
        fputs("usage: visitors LOG, where LOG is a file that can be read\n", stderr);
        return 2;
    }
    for (unsigned visitor = next_visitor(); visitor; visitor = next_visitor()) {
        visitors += remember(visitor);
        if (visitors == SLOTS) {
            fputs("too many visitors\n", stderr);
            return 1;
        }
    }
    printf("%d visitors\n", visitors);
    return 0;
}
