#include "common/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

int errorf(struct error *err, const char *format, ...)
{
    int saved = errno;
    struct error fresh;
    va_list args;

    if (!err)
        return -1;
    va_start(args, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, args);
    va_end(args);
    *err = fresh;
    errno = saved;
    return -1;
}
