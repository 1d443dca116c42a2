/* The null plugin stands in where the launcher has no dynamic processes. */
#include "common/lib/dynamic.h"

#include <glib.h>

static int null_priority(const void *, struct error *)
{
    return 0;
}

const struct dynamic_plugin dynamic_null = {.choice = {"null", null_priority}};
