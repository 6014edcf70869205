/* Spends its time in a leaf whose caller is known only from the link register. */
#define NOT_INLINED __attribute__((noipa))

static volatile long work;

static NOT_INLINED void leaf(void)
{
    for (long i = 0; i < 20000000; i++)
        work++;
}

/* The work after each call keeps it from becoming a jump. */
static NOT_INLINED void middle(void)
{
    leaf();
    work++;
}

static NOT_INLINED void outer(void)
{
    volatile char frame[1000];

    frame[0] = 1;
    middle();
    work += frame[0];
}

int main(void)
{
    outer();
    return !work;
}
