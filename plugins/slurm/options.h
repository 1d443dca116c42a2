/* Reads from srun's command line what no plugin is told. srun has accepted it, so nothing here is
 * an error. It needs libc alone. */
#ifndef WIREUP_SLURM_OPTIONS_H
#define WIREUP_SLURM_OPTIONS_H

#include <stddef.h>

struct srun_options {
    bool multi_prog;
    bool chooses_cpus;  /* --cpu-bind, --hint or -c */
    const char *export; /* the value of --export, or NULL */
};

/* Adds what the options at the start of `words` say, and returns how many words they take. */
size_t srun_options_read(struct srun_options *options, char *const *words);

#endif
