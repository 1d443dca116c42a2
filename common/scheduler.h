/* What `wireup ps` and `wireup doctor` ask of a scheduler, from any host that has its commands. */
#ifndef WIREUP_SCHEDULER_H
#define WIREUP_SCHEDULER_H

#include "common/select.h"

#include <glib.h>

struct scheduler {
    struct choice choice;

    /* Returns a new table from each of the user's steps, as JOB.STEP, to its host list. */
    GHashTable *(*list_steps)(void);
    /* Turns a user's name for a job or step into JOB[.STEP], for g_free(). */
    char *(*plain_id)(const char *id);
    /* Runs a program on one of a step's hosts, beside it. Returns its output, or NULL. */
    char *(*run_beside)(const char *step, const char *hosts, const char *const *program);

    /* Reports findings on whether this host's scheduler loads wireup's plugins. */
    void (*check_host)(void);
    const char *(*node_name)(void);
    /* How many nodes the caller's allocation has; 0, after a note, if there is none. */
    unsigned (*count_nodes)(void);
    /* Returns the start of a command, for g_strfreev(), that runs a task on each of them. */
    char **(*each_node)(unsigned count, bool with_wireup);
    const char *remedy; /* for tasks that do not wire up although every host is sound */
};

#endif
