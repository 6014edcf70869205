/* cmocka, and assertions about error objects. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_ok(struct perfrig_error *error)
{
    if (error)
        fail_msg("unexpected error: %s", error->cause);
}

/* Frees the error. `words` must be in its cause or its remedy. */
static inline void assert_fails(struct perfrig_error *error, enum perfrig_status status,
                                const char *words)
{
    if (!error)
        fail_msg("no error, but expected one with \"%s\"", words);
    else if (error->status != status ||
             !(strstr(error->cause, words) || (error->remedy && strstr(error->remedy, words))))
        fail_msg("expected %d \"%s\", got %d \"%s\"", status, words, error->status, error->cause);
    error_free(error);
}

/* splitmix64, so that property tests see the same cases everywhere. */
static inline uint64_t unit_random(uint64_t *seed)
{
    uint64_t z = (*seed += UINT64_C(0x9e3779b97f4a7c15));

    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

#endif
