/* What the daemons need to know about whatever started the step, such as Slurm's srun.
 *
 * Commands are argument vectors for g_strfreev(). A name without a slash is looked for first in the
 * launcher's own directory. */
#ifndef WIREUP_LAUNCHER_H
#define WIREUP_LAUNCHER_H

#include "common/select.h"

#include <glib.h>
#include <stdint.h>

struct allocation;
struct map;

struct launcher {
    struct choice choice;

    /* Returns each program's argv, and fills in the program of each rank. `words` are the launch
     * plan's, and `parts` the first ranks of the step's parts, in order. */
    GPtrArray *(*programs)(char *const *words, const GArray *parts, uint32_t size,
                           uint32_t *app_of);

    /* The job's task slots. `environment` is the launcher's own, at the time of the launch. */
    struct allocation *(*allocation)(char *const *environment, struct error *err);

    /* Whether the user has asked the launcher for more tasks than slots. */
    bool (*overcommits)(char *const *environment);

    /* Prints what spawn_command() must know of the site. May be NULL. */
    const char *const *site_command;

    /* Starts `program` as the ranks of `map`, in a new step of the same job, and never waits for
     * resources. It adapts a copy of the launcher's environment for that. `parent` is the
     * launcher's command line, and `site` what site_command has printed, or "". */
    char **(*spawn_command)(const struct map *map, char *const *program, char *const *parent,
                            const char *site, char ***environment);

    /* Sends a signal to all tasks of a step. May be NULL. */
    char **(*signal_command)(const char *step, int signal);

    /* Commands whose output, given to is_ending(), tells whether the scheduler is ending the step
     * itself, with a grace of its own. Returns an array of commands; may be NULL. */
    GPtrArray *(*ending_commands)(const char *step);
    bool (*is_ending)(const char *step, const char *output);

    /* Prints something for as long as a job runs, and fails if it cannot tell. May be NULL. */
    char **(*alive_command)(const char *job);

    /* Further items for the answer to each task's attach, up to a NULL. May be NULL. */
    const char *const *task_variables;
};

/* A step is named JOB.STEP. Returns the JOB, for g_free(). */
char *launcher_job_of(const char *step);

#endif
