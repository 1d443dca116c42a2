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

/* Runs a program that is in the directories `path`, on PATH, in this directory or in `fallback`.
 * Returns only on failure, with errno set. */
void search_exec(char *const *argv, const char *path, const char *fallback);

enum {
    EXIT_CANNOT_RUN = 127
};

/* Starts one node's tasks for `wireup run`. */
int starter_main(char **arguments);

/* Keeps `descriptors` after the standard three, and ignores the signals that are meant for tasks.
 */
void become_daemon(int descriptors);

/* Between SIGTERM and SIGKILL, when wireup ends a step. */
enum {
    GRACE_MILLISECONDS = 3000
};

/* Writes one line to standard error, after "wireup: ". */
[[gnu::format(printf, 1, 2)]]
void say(const char *format, ...);

/* The same, only with the setting `verbose`. */
[[gnu::format(printf, 1, 2)]]
void mention(const char *format, ...);

#endif
