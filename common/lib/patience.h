/* Polling, with growing pauses. It is the one way to wait for a name that every server allows, and
 * it leaves the connection free for other threads. */
#ifndef WIREUP_LIB_PATIENCE_H
#define WIREUP_LIB_PATIENCE_H

#include <glib.h>

struct patience {
    gint64 deadline;
    gulong pause;
};

/* `timeout` is in milliseconds; a negative one never runs out. */
struct patience patience_start(int timeout);

/* Sleeps a little. Returns false once the time is up. */
bool patience_wait(struct patience *patience);

#endif
