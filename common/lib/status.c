#include "common/lib/status.h"

struct error *last_error(void)
{
    static thread_local struct error error;

    return &error;
}

const char *wireup_error(void)
{
    return last_error()->text;
}
