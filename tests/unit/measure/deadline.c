/* A deadline that passes just as the wait begins. */
#include <sys/timerfd.h>
#include <unistd.h>

#include "lib/clock.h"
#include "process/control_input.h"
#include "unit.h"

/* The timer is only there to end a wait that would otherwise never end. */
static void a_wait_ends_however_near_its_deadline_is(void **state)
{
    struct pollfd timer = {timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), POLLIN, 0};
    const struct itimerspec long_after = {.it_value = {.tv_sec = 60}};

    (void)state;
    for (uint64_t ahead_ns = 0; ahead_ns < 2000; ahead_ns++) {
        assert_int_equal(timerfd_settime(timer.fd, 0, &long_after, NULL), 0);
        assert_null(poll_until(&timer, 1, clock_now_ns() + ahead_ns));
        assert_int_equal(timer.revents, 0);
    }
    close(timer.fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_ends_however_near_its_deadline_is),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
