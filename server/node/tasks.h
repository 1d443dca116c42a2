/* What attach.c and tasks.c share: the daemon's record of its tasks. */
#ifndef WIREUP_NODE_TASKS_H
#define WIREUP_NODE_TASKS_H

#include "server/node/node.h"

struct local {
    struct node *node;
    uint32_t index;
    struct stream *socket;
    struct watch *task_watch, *program_watch;
    pid_t program;        /* the process that last initialised on the socket, if not the task */
    struct timer *delay;  /* for a status that is promised, or a task that may follow its program */
    unsigned active;      /* a bit for each protocol between init and finalize */
    enum dialect dialect; /* none until it has initialised */
    bool attached, exited, vanished;
    bool unread;      /* it has written to its socket before the start */
    bool was_waiting; /* when it vanished */
    int status;       /* -1 while unknown */
    enum fate fate;   /* as last reported */
};

struct tasks {
    struct task *public; /* step.tasks */
    struct local *locals;
    struct timer *deadline; /* for tasks to attach */
    struct timer *batch;    /* for the report of fates */
    GArray *unreported;     /* of local ranks */
    GArray *deaths;         /* ranks to announce once the protocols have started */
    uint32_t accounted, active, initialised, begun, ended;
    bool promised;     /* the starter will report exit statuses */
    uint32_t hold;     /* see attach_promise_exits() */
    int64_t last_exit; /* in monotonic microseconds */
};

void attach_listen(struct node *node);

/* Sends a task its variables, after whatever has been queued for it, and so lets it run. */
void attach_answer(const struct local *local);

/* The task has attached, with this socket. */
void tasks_adopt(struct local *local, int fd);
void tasks_exited(struct local *local);

#endif
