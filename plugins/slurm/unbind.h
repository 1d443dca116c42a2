/* How to keep srun from binding tasks, which depends on the site. */
#ifndef WIREUP_SLURM_UNBIND_H
#define WIREUP_SLURM_UNBIND_H

/* Prints the site's configuration. */
extern const char *const slurm_site_command[];

/* Returns srun's option, given what that has printed. Where Slurm cannot bind, srun would complain
 * of the real option, and a harmless one is returned. */
const char *slurm_unbinding_option(const char *site);

#endif
