/* The starting host's part in a launch: run the step's coordinator, and hear its verdict. */
#ifndef WIREUP_LAUNCH_H
#define WIREUP_LAUNCH_H

#include "common/base/error.h"
#include "common/base/handoff.h"

#include <stdint.h>
#include <sys/types.h>

/* In the environment of a launcher that starts a spawned step: RANK:JOB of the parent. */
#define LAUNCH_PARENT_VARIABLE "SLURM_WIREUP_SPAWNED_BY"

/* What the launcher writes to the coordinator. A socket that closes tells that it was killed. */
enum {
    LAUNCH_FINISHED,
    LAUNCH_TERMINATED
};

/* The coordinator's descriptors. */
enum {
    LAUNCH_CONTROL_FD = 3,
    LAUNCH_LISTENER_FD,
    LAUNCH_PLAN_FD
};

struct launch_plan {
    const char *name;     /* HANDOFF_NAME */
    const char *launcher; /* HANDOFF_LAUNCHER */
    const char *step;     /* HANDOFF_STEP */
    const struct settings *settings;
    const char *hosts; /* a compressed host list */
    uint32_t size;
    const uint32_t *node_of; /* for each rank, an index into `hosts` */
    bool in_parts;           /* heterogeneous: the nodes will say where each part begins */
    /* What the launcher's table reads to tell the programs apart: NUL-terminated words. */
    const char *words;
    size_t words_length;
};

/* The file at LAUNCH_PLAN_FD is this header, then node_of, the hosts with their NUL, the words, and
 * the launcher's environment as NUL-terminated strings. */
struct launch_header {
    uint32_t size;
    uint32_t in_parts;
    uint32_t hosts_length;
    uint32_t words_length;
};

struct launch {
    struct handoff handoff; /* for the nodes; it may be given variables before the start */
    bool handles_signals;   /* else launch_finish() passes a SIGTERM on to spawned steps */
    pid_t coordinator;
    int control;
};

/* Fails only for lack of memory or a bad placement policy. A step that uses no PMI must run even
 * without a coordinator, so any other trouble is left for the nodes to report when a task needs
 * them. */
int launch_start(struct launch *launch, const struct launch_plan *plan, struct error *err);

/* Call it when the tasks have ended. It waits for the steps that they spawned, and returns the exit
 * status that should replace the tasks' own, or -1 if theirs stands. */
int launch_finish(struct launch *launch);

#endif
