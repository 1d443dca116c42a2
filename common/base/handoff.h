/* What a launcher tells wireupd, as environment variables named SLURM_WIREUP__NAME.
 *
 * They travel with the step's environment from the starting host to its nodes, become the whole
 * environment of the daemons, and are taken out of the tasks'. Besides the names below there is one
 * for each setting, holding its resolved value. */
#ifndef WIREUP_HANDOFF_H
#define WIREUP_HANDOFF_H

#include "common/base/settings.h"

#include <stddef.h>

#define HANDOFF_PREFIX "SLURM_WIREUP__"

#define HANDOFF_VERSION "VERSION"
#define HANDOFF_NAME "NAME"         /* the job's name in PMI and PMIx */
#define HANDOFF_LAUNCHER "LAUNCHER" /* the name of a struct launcher */
#define HANDOFF_STEP "STEP"         /* the launcher's own name for the step: JOB.STEP */
#define HANDOFF_TOOLS "TOOLS"       /* the directory that holds the launcher's commands */
#define HANDOFF_PORT "PORT"         /* the coordinator's */
#define HANDOFF_TICKET "TICKET"     /* admits each node to the coordinator, once */
#define HANDOFF_DISTRESS "DISTRESS" /* lets a node report that its daemon did not start */
#define HANDOFF_TROUBLE "TROUBLE"   /* why there is no coordinator, if there is none */
#define HANDOFF_PARENT "PARENT"     /* RANK:JOB, in a spawned step */
#define HANDOFF_PART "PART"         /* the first rank of this part of a heterogeneous step */
#define HANDOFF_REFUSED "REFUSED"   /* set, alone, if no task may run; the user knows why */
#define HANDOFF_BY_SITE "BY_SITE"   /* set if the placement policy is only the site's default */
#define HANDOFF_DEALT "DEALT"       /* set if that policy has also chosen the ranks' nodes */
#define HANDOFF_RANK_BY "RANK_BY"   /* the rest of such a policy */
/* Added on the node. */
#define HANDOFF_HOST "HOST"       /* the coordinator's address */
#define HANDOFF_NODE "NODE"       /* this node's name */
#define HANDOFF_STARTER "STARTER" /* the version of the code that attaches the tasks */
#define HANDOFF_SIZE "SIZE"
#define HANDOFF_TASKS "TASKS" /* on this node */
#define HANDOFF_INDEX "INDEX" /* this node's, among the step's, as the launcher counts */
#define HANDOFF_CORES "CORES" /* the step's here, numbered in hardware order, if that is known */
#define HANDOFF_GPUS "GPUS"   /* likewise */

enum {
    HANDOFF_MOST = 64
};

/* NAME=value strings, NULL-terminated, ready for execve(). All zeros is an empty one. */
struct handoff {
    char *variables[HANDOFF_MOST + 1];
    size_t count;
};

/* Both replace an earlier value, and return -1 if there is no room. */
[[gnu::format(printf, 3, 4)]]
int handoff_set(struct handoff *handoff, const char *name, const char *format, ...);
int handoff_put(struct handoff *handoff, const char *variable); /* any NAME=value */

void handoff_clear(struct handoff *handoff);

/* Returns "" for a name that is absent. */
const char *handoff_find(char *const *variables, const char *name);

/* For wireupd: the same in its own environment. */
const char *handoff_get(const char *name);
const char *handoff_setting(enum setting_id id);

#endif
