/* Takes the place of instructions.c where there is no Capstone. */
#include "function.h"

struct perfrig_error *instructions_fill_grid(const struct function *function, struct grid *grid,
                                             struct buffer *notes)
{
    (void)function;
    (void)grid;
    buffer_printf(notes, "no instructions: perfrig was built without libcapstone-dev%c", '\0');
    return NULL;
}
