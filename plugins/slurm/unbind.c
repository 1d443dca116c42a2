#include "plugins/slurm/unbind.h"

#include <glib.h>

const char *const slurm_site_command[] = {"scontrol", "show", "config", nullptr};

const char *slurm_unbinding_option(const char *site)
{
    return g_regex_match_simple("^TaskPlugin *= *(task/none|none|\\(null\\))? *$", site,
                                G_REGEX_MULTILINE | G_REGEX_RAW, 0)
               ? "--quiet"
               : "--cpu-bind=none";
}
