/* The null plugin stands in where the launcher has no dynamic processes. */
#include "common/lib/dynamic.h"

#include <glib.h>

static int null_priority(G_GNUC_UNUSED const void *context, G_GNUC_UNUSED struct error *err)
{
    return 0;
}

const struct dynamic_plugin dynamic_null = {.choice = {"null", null_priority}};
