/* The starter does on one node of a `wireup run` what slurmstepd does under srun.
 *
 *   orders.c    what it is told
 *   starter.c   start and end, and the link to `wireup run`
 *   task.c      from fork to exec
 *   pipes.c     the tasks' input and output
 */
#ifndef WIREUP_STARTER_H
#define WIREUP_STARTER_H

#include "common/base/attach.h"
#include "server/link.h"
#include "server/starter/orders.h"

#include <signal.h>
#include <sys/resource.h>

struct starter {
    struct event_base *loop;
    struct orders orders;
    uint32_t node;
    const char *name;
    char *addresses[3]; /* of `wireup run`, to try in turn */
    unsigned tried;
    struct link *link; /* NULL once it is lost */

    struct handoff handoff;
    struct attach_channel channel;
    sigset_t altered;    /* the signals that we catch or ignore */
    struct rlimit files; /* the user's own limit */
    int complaints[2];   /* a pipe on which a task says why it cannot run */
    pid_t *pids;         /* by local rank; 0 once reaped */
    uint32_t count, running;
    uint32_t worst_rank;
    int worst_status;
    struct pipes *pipes;
};

/* What is written to `complaints`, in one piece. */
struct complaint {
    int code;
    struct error reason;
};

/* Starts a local rank with these as its standard descriptors. Returns its pid or -1. */
pid_t task_start(const struct starter *starter, uint32_t local, const int fds[3]);

/* Makes a rank's standard descriptors, which the caller closes. Returns -1 with errno set. */
int pipes_open(struct starter *starter, uint32_t rank, int fds[3]);
void pipes_feed(struct starter *starter, struct request *request, GBytes *input);
void pipes_drain(struct starter *starter); /* when nothing can write to them any more */

#endif
