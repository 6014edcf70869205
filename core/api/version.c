#include <perfrig/perfrig.h>

const char *perfrig_version(void)
{
    return PERFRIG_VERSION;
}
