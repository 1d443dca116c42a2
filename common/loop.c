#include "common/loop.h"

#include "common/base/net.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    POLL_MILLISECONDS = 10,
    STARVED_MILLISECONDS = 100
};

struct timer {
    struct event *event;
    int fd; /* -1 unless the kernel keeps it */
    loop_fn *fire;
    void *arg;
};

static void on_timer(evutil_socket_t, short, void *arg)
{
    const struct timer *timer = arg;

    timer->fire(timer->arg);
}

struct timer *timer_new(struct event_base *loop, loop_fn *fire, void *arg)
{
    struct timer *timer = g_new(struct timer, 1);

    *timer = (struct timer){evtimer_new(loop, on_timer, timer), -1, fire, arg};
    return timer;
}

struct timer *timer_new_steady(struct event_base *loop, loop_fn *fire, void *arg)
{
    struct timer *timer = timer_new(loop, fire, arg);

    timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    event_assign(timer->event, loop, timer->fd, timer->fd < 0 ? 0 : EV_READ, on_timer, timer);
    return timer;
}

void timer_free(struct timer *timer)
{
    if (!timer)
        return;
    event_free(timer->event);
    if (timer->fd >= 0)
        close(timer->fd);
    g_free(timer);
}

void timer_start(struct timer *timer, uint64_t milliseconds)
{
    struct timeval delay = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000};

    if (timer->fd >= 0)
        timerfd_settime(timer->fd, 0,
                        &(struct itimerspec){.it_value = {delay.tv_sec, delay.tv_usec * 1000 + 1}},
                        nullptr);
    event_add(timer->event, timer->fd < 0 ? &delay : nullptr);
}

void timer_stop(struct timer *timer)
{
    evtimer_del(timer->event);
}

bool timer_running(const struct timer *timer)
{
    return event_pending(timer->event, EV_TIMEOUT | EV_READ, nullptr);
}

struct listener {
    struct event *event;
    struct timer *retry;
    void (*accepted)(void *arg, int fd);
    void *arg;
};

static void listen_again(void *arg)
{
    const struct listener *listener = arg;

    event_add(listener->event, nullptr);
}

static void on_connection(evutil_socket_t fd, short, void *arg)
{
    const struct listener *listener = arg;
    int connection = accept4(fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (connection >= 0) {
        listener->accepted(listener->arg, connection);
    } else if (errno == EMFILE || errno == ENFILE) {
        event_del(listener->event);
        timer_start(listener->retry, STARVED_MILLISECONDS);
    }
}

struct listener *listener_create(struct event_base *loop, int fd,
                                 void (*accepted)(void *arg, int fd), void *arg)
{
    struct listener *listener = g_new(struct listener, 1);

    *listener =
        (struct listener){event_new(loop, fd, EV_READ | EV_PERSIST, on_connection, listener),
                          timer_new(loop, listen_again, listener), accepted, arg};
    listen_again(listener);
    return listener;
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    int fd = event_get_fd(listener->event);
    event_free(listener->event);
    close(fd);
    timer_free(listener->retry);
    g_free(listener);
}

struct watch {
    pid_t pid;
    int pidfd; /* -1 on a kernel without them, where the event is a timer that polls */
    struct event *event;
    void (*ended)(void *arg, int status);
    void *arg;
};

static void on_process(evutil_socket_t, short, void *arg)
{
    const struct watch *watch = arg;
    int status = -1;
    pid_t reaped = waitpid(watch->pid, &status, WNOHANG);

    if (watch->pidfd < 0 && (reaped == 0 || (reaped < 0 && kill(watch->pid, 0) == 0)))
        return;
    event_del(watch->event);
    watch->ended(watch->arg, status);
}

struct watch *watch_create(struct event_base *loop, pid_t pid, void (*ended)(void *arg, int status),
                           void *arg)
{
    static const struct timeval period = {0, POLL_MILLISECONDS * 1000L};
    struct watch *watch = g_new(struct watch, 1);
    int pidfd = net_pidfd(pid);
    short events = pidfd < 0 ? EV_PERSIST : EV_READ;

    *watch =
        (struct watch){pid, pidfd, event_new(loop, pidfd, events, on_process, watch), ended, arg};
    event_add(watch->event, pidfd < 0 ? &period : nullptr);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    if (!watch)
        return;
    event_free(watch->event);
    if (watch->pidfd >= 0)
        close(watch->pidfd);
    g_free(watch);
}
