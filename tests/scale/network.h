/* Links, doors and timers for many daemons in one process, on a virtual clock.
 *
 * A message occupies its sender's port for `overhead` plus its length over `bandwidth`, travels for
 * `latency`, and waits for the receiver's port, which takes as long over each. The switch has no
 * limit, and nothing but sending and receiving takes time. A connection costs two round trips. */
#ifndef WIREUP_SCALE_NETWORK_H
#define WIREUP_SCALE_NETWORK_H

#include "server/door.h"

struct network {
    double latency, overhead; /* seconds */
    double bandwidth;         /* bytes in a second */
    double now;
    struct process *processes;
    struct process *running; /* the owner of new links, doors and timers */
    unsigned depth;          /* how many messages, one after another, have led to the present */
};

extern struct network network;

struct traffic {
    uint64_t messages; /* in both directions */
    uint64_t sent, received;
    uint64_t data; /* of those bytes, the ones that are neither header nor arguments */
    double cpu;    /* real seconds in its callbacks, if the process is `timed` */
};

/* Its address is its index, as text. */
struct process {
    struct traffic traffic;
    bool timed;
    bool refuses; /* new connections */
    struct door_config door;
    double sending, receiving; /* until when */
};

/* Runs until no message is on its way, and no timer is due within `seconds` of the last. */
void network_run(double seconds);

#endif
