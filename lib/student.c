#include "lib/student.h"

#include <math.h>
#include <sys/param.h>

/* The chance that |t| exceeds sqrt(freedom) tan(angle), for an even `freedom`. */
static double tails(double angle, size_t freedom)
{
    double term = 1, sum = 0, shrink = pow(cos(angle), 2);

    for (size_t k = 2; k <= freedom; k += 2) {
        sum += term;
        term *= shrink * (double)(k - 1) / (double)k;
    }
    return 1 - sin(angle) * sum;
}

double student_limit(size_t freedom, double risk)
{
    size_t even = MIN(freedom, STUDENT_MOST_FREEDOM) / 2 * 2;
    double low = 0, high = M_PI_2;

    while (high - low > 1e-12) {
        double middle = (low + high) / 2;

        *(tails(middle, even) > risk ? &low : &high) = middle;
    }
    return sqrt((double)even) * tan(high);
}
