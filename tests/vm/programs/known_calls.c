/* Calls ask() and getppid() 100 times, and fails in chdir() 7 times. */
#include <unistd.h>

static volatile long sum;

static __attribute__((noipa)) void ask(void)
{
    sum += getppid();
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        ask();
    for (int i = 0; i < 7; i++)
        sum += chdir("/nowhere");
    return 0;
}
