/* The things that wireupd can be, and what they share. Each returns the exit status. */
#ifndef WIREUP_ROLES_H
#define WIREUP_ROLES_H

#include <event2/event.h>
#include <glib.h>

int node_main(struct event_base *loop);
int coordinator_main(struct event_base *loop);
int broker_main(struct event_base *loop);
int serve_main(struct event_base *loop); /* a broker for several jobs and hosts */

/* The first program of a spawned task, which becomes the user's. */
int stub_main(void);

/* Between SIGTERM and SIGKILL, when wireup ends a step. */
enum {
    GRACE_MILLISECONDS = 3000
};

/* Writes one line to standard error, after "wireup: ". */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, only with the setting `verbose`. */
void mention(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
