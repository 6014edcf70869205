/* A small service for the how-to pages to measure. A teller works through payments for as many
 * seconds as the argument says, and an auditor now and then keeps it from the ledger. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Keeps this small program's functions apart, as those of a larger one would be. */
#define SEPARATE __attribute__((noinline))

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool closed;
static volatile unsigned long signature;
static long payments, audits;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

SEPARATE static void verify_signature(void)
{
    for (unsigned i = 0; i < 100000; i++)
        signature = signature * 31 + i;
}

SEPARATE static void book_payment(void)
{
    pthread_mutex_lock(&ledger);
    payments++;
    pthread_mutex_unlock(&ledger);
}

/* The sleep stands for a call to another service, made while the lock is held. */
SEPARATE static void send_audit(void)
{
    pthread_mutex_lock(&ledger);
    nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    audits++;
    pthread_mutex_unlock(&ledger);
}

static void *auditor(void *unused)
{
    while (!closed) {
        send_audit();
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    return unused;
}

int main(int argc, char **argv)
{
    double end = now() + (argc > 1 ? strtod(argv[1], NULL) : 1);
    pthread_t thread;

    if (pthread_create(&thread, NULL, auditor, NULL))
        return 1;
    while (now() < end) {
        verify_signature();
        book_payment();
    }
    closed = 1;
    pthread_join(thread, NULL);
    printf("%ld payments, %ld audits\n", payments, audits);
    return 0;
}
