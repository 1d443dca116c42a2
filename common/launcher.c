#include "common/launcher.h"

#include <string.h>

char *launcher_job_of(const char *step)
{
    return g_strndup(step, strcspn(step, "."));
}
