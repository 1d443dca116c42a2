/* The one way in for a task, and the part that its starter plays on the node.
 *
 * The starter, such as slurmstepd, opens a channel before it forks the node's tasks. The channel is
 * a socket pair, so it has no name that a stranger could use. Between fork and exec each task calls
 * attach_task(), which sends the daemon one end of a new socket and keeps the other as PMI_FD. */
#ifndef WIREUP_ATTACH_H
#define WIREUP_ATTACH_H

#include "common/base/error.h"
#include "common/base/handoff.h"

#include <sched.h>
#include <stdint.h>

/* JOB:NAME,NAME,...: the variables that wireup has given a task. */
#define ATTACH_MARKER "SLURM_WIREUP_ATTACHED"

enum {
    ATTACH_CHANNEL_FD = 3, /* in the daemon */
    ATTACH_SECONDS = 60,
    ATTACH_MOST_REPLY = 32768, /* with room to name every other CPU */
    ATTACH_MOST_CPUS = 8192,
};

enum attach_kind {
    ATTACH_HELLO,   /* from a task, with its socket */
    ATTACH_EXIT,    /* from the starter: a task's wait status */
    ATTACH_PROMISE, /* from the starter: it will send every ATTACH_EXIT */
};

struct attach_message {
    uint32_t kind;
    uint32_t local;
    uint32_t rank;
    int32_t pid;
    union {
        int32_t status; /* of an exit */
        uint32_t hold;  /* of a promise */
    };
    cpu_set_t cpus[ATTACH_MOST_CPUS / CPU_SETSIZE];
};

/* The answer to a hello is NUL-terminated strings, and an empty one at the end. Each is NAME=value,
 * unless it starts with one of these. */
enum {
    ATTACH_DEFAULT = '?', /* NAME=value, unless the user has set NAME */
    ATTACH_BIND = '@',    /* the CPUs to run on, as "0-3,8" */
    ATTACH_REFUSE = '!',  /* why the task must not run; empty if the user has been told */
};

/* What a node whose daemon did not start sends to the coordinator, in place of a greeting. */
#define DISTRESS_MAGIC "wireup?\n"
struct distress {
    char magic[8];
    char token[64];
    char rank[16], part[16];
    struct error reason;
};

/* A set of variables that is not this process's own. */
struct environment {
    const char *(*get)(void *arg, const char *name);
    void (*set)(void *arg, const char *name, const char *value); /* NULL removes it */
    void *arg;
};

struct attach_channel {
    int ours, daemons;
};

/* For the starter. These parse nothing that the daemon or a task sends. */
int attach_open(struct attach_channel *channel, struct error *err);
/* If a task of the step was killed, the daemon then outlives its last task by `hold` ms. */
void attach_promise_exits(const struct attach_channel *channel, uint32_t hold);
void attach_report_exit(const struct attach_channel *channel, uint32_t local, int status);
void attach_await_daemon(const struct attach_channel *channel);
void attach_close(struct attach_channel *channel);

/* For a task. Local task 0 starts the daemon, whose environment is `handoff`. If there is no daemon
 * the task may still run, with variables that make any PMI fail rather than start a one-rank job.
 * Returns -1 if it must not run. */
int attach_task(const struct attach_channel *channel, const struct handoff *handoff, uint32_t local,
                uint32_t rank, const struct environment *environment, struct error *err);

/* Removes the variables that an outer step's attach has left. */
void attach_forget(const struct environment *environment);

/* This process's own variables, for those calls. */
extern const struct environment attach_own_environment;

#endif
