#include "lib/spelling.h"

#include <ctype.h>
#include <string.h>

#include "lib/macros.h"

#define LONGEST sizeof(((struct spelling *)NULL)->best)

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST] = {0};

    for (size_t i = 0; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];

        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] =
                MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
    size_t word_length = strlen(spelling->word);
    size_t length = strlen(candidate);
    size_t allowed = MIN(1 + MAX(word_length, length) / 4, 4);

    if (MAX(word_length, length) >= LONGEST ||
        MAX(word_length, length) - MIN(word_length, length) > allowed)
        return;

    size_t distance = edit_distance(spelling->word, word_length, candidate, length);
    if (distance <= allowed && (!spelling->best[0] || distance < spelling->distance)) {
        memcpy(spelling->best, candidate, length + 1);
        spelling->distance = distance;
    }
}
