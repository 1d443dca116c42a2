/* Timers, listening sockets and processes on the event loop. Each may be destroyed from within its
 * own callback, and each destructor accepts NULL. */
#ifndef WIREUP_LOOP_H
#define WIREUP_LOOP_H

#include <event2/event.h>
#include <stdint.h>
#include <sys/types.h>

typedef void loop_fn(void *arg);

struct timer;

struct timer *timer_new(struct event_base *loop, loop_fn *fire, void *arg);
/* For one that runs while requests are served. Any other makes each of the loop's sleeps dearer. */
struct timer *timer_new_steady(struct event_base *loop, loop_fn *fire, void *arg);
void timer_free(struct timer *timer);
void timer_start(struct timer *timer, uint64_t milliseconds); /* or start again */
void timer_stop(struct timer *timer);
bool timer_running(const struct timer *timer);

struct listener;

/* Takes over `fd`, and calls `accepted` with each connection, non-blocking. */
struct listener *listener_create(struct event_base *loop, int fd,
                                 void (*accepted)(void *arg, int fd), void *arg);
void listener_destroy(struct listener *listener);

struct watch;

/* Calls `ended` once, from the loop, when the process has ended. A child is reaped, and `status` is
 * its wait status; for any other process it is -1. */
struct watch *watch_create(struct event_base *loop, pid_t pid, void (*ended)(void *arg, int status),
                           void *arg);
void watch_destroy(struct watch *watch);

#endif
