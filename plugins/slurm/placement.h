/* Whose placement policy an srun follows: the user's, the site's, or none. The site's holds or
 * yields as a whole, since half of it may contradict the user's half. */
#ifndef WIREUP_SLURM_PLACEMENT_H
#define WIREUP_SLURM_PLACEMENT_H

#include "common/base/settings.h"

/* settings_resolve() without the site's policy. Fails if srun cannot honour the user's. */
int placement_resolve(struct settings *resolved, const struct settings *options,
                      const struct settings *site, struct error *err);

/* Adds the site's policy and returns true, unless the user has said anything about CPUs, to wireup
 * or to srun. `words` is srun's command line, as NUL-terminated words. */
bool placement_adopt_site(struct settings *resolved, const struct settings *site, char *words,
                          size_t length);

#endif
