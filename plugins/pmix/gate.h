/* PMIx as a protocol of the node daemon.
 *
 * The gate is the part that every step has: the tasks' variables and a loopback port. libpmix,
 * which takes longer to start than all the rest, is loaded with the host module when a task
 * connects. */
#ifndef WIREUP_PMIX_GATE_H
#define WIREUP_PMIX_GATE_H

#include "common/protocol.h"

extern const struct protocol pmix_protocol;

#define GATE_SERVER_NAME "wireupd"

/* What the gate lends to the module. */
struct gate_services {
    /* Call it before PMIx_server_init(). libpmix then has no port of its own. */
    int (*capture)(void);
    /* Makes libpmix accept this socket. */
    void (*hand_over)(int fd);
    bool oversubscribed;
};

struct pmix_module {
    void *(*create)(struct host *host, const struct gate_services *gate, struct error *err);
    /* Takes over a connection from one of the user's processes. */
    void (*adopt)(void *self, int fd);
    /* Only destroy, serve, bequeath, ended and failed are set. */
    struct protocol protocol;
};

#endif
