/* A thread waits for the tasks, then for the reaper to be in that very sleep, and sends it a
 * signal that does nothing. */
#include "plugins/slurm/pause.h"

#include "common/base/net.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    SLEEP_NANOSECONDS = 100 * 1000 * 1000,
    LOOK_MILLISECONDS = 1,
    MOST_LOOKS = 1000, /* the reaper may be held up for good, as by an epilog */
    WAKER = SIGURG     /* which is ignored by default */
};

static struct {
    bool begun, running;
    pid_t *tasks;
    size_t count, unreaped;
    pthread_t reaper, thread;
    int stop; /* readable when the thread is to end */
    int call; /* the reaper's current system call, in /proc */
} watch;

/* Returns whether the thread is to go on. `fd` may be -1. */
static bool await(int fd, int milliseconds)
{
    struct pollfd watched[] = {{watch.stop, POLLIN, 0}, {fd, POLLIN, 0}};

    return TEMP_FAILURE_RETRY(poll(watched, 2, milliseconds)) >= 0 && !watched[0].revents;
}

static bool await_task(pid_t pid)
{
    int pidfd = net_pidfd(pid);

    if (pidfd < 0)
        return errno == ESRCH;
    bool ended = await(pidfd, -1);
    close(pidfd);
    return ended;
}

/* It has other sleeps, such as those that time a task's epilog. One of them can still be hit, if
 * this thread is held up between its look and its signal. */
static bool reaper_is_pausing(void)
{
    char text[256] = "", *at = text;

    if (pread(watch.call, text, sizeof text - 1, 0) <= 0)
        return false;
    long call = strtol(text, &at, 10);
    if (at == text || (call != SYS_nanosleep && call != SYS_clock_nanosleep))
        return false;
    unsigned long argument = 0;
    for (int place = call == SYS_nanosleep ? 1 : 3; place--;)
        argument = strtoul(at, &at, 16);
    const struct timespec *length = (void *)argument; // NOLINT(performance-no-int-to-ptr)
    return length && length->tv_sec == 0 && length->tv_nsec == SLEEP_NANOSECONDS;
}

static void *run(void *arg)
{
    for (size_t i = 0; i < watch.count; i++)
        if (!await_task(watch.tasks[i]))
            return arg;
    for (int look = 0; look < MOST_LOOKS; look++) {
        if (reaper_is_pausing())
            pthread_kill(watch.reaper, WAKER);
        if (!await(-1, LOOK_MILLISECONDS))
            break;
    }
    return arg;
}

/* Returns false if some are missing. */
static bool list_tasks(bool (*is_task)(void *arg, pid_t child), void *arg)
{
    FILE *children = fopen("/proc/thread-self/children", "re");
    char *word = NULL;
    size_t room = 0;
    bool whole = children;

    while (whole && getdelim(&word, &room, ' ', children) > 0) {
        pid_t child = (pid_t)strtol(word, NULL, 10);
        pid_t *more = reallocarray(watch.tasks, watch.count + 1, sizeof child);

        if ((whole = more)) {
            watch.tasks = more;
            more[watch.count] = child;
            watch.count += is_task(arg, child);
        }
    }
    free(word);
    if (children)
        fclose(children);
    return whole;
}

static void wake(int number)
{
    (void)number;
}

/* Nobody else in the process may have a use for the signal, and the thread takes none. */
static void start(void)
{
    struct sigaction action;
    sigset_t all, blocked;

    watch.reaper = pthread_self();
    watch.stop = eventfd(0, EFD_CLOEXEC);
    watch.call = open("/proc/thread-self/syscall", O_RDONLY | O_CLOEXEC);
    sigaction(WAKER, NULL, &action);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &blocked);
    watch.running = watch.stop >= 0 && watch.call >= 0 && action.sa_handler == SIG_DFL &&
                    !sigismember(&blocked, WAKER) &&
                    pthread_create(&watch.thread, NULL, run, NULL) == 0;
    if (watch.running) {
        sigaction(WAKER, &(struct sigaction){.sa_handler = wake, .sa_flags = SA_RESTART}, NULL);
    } else {
        close(watch.stop);
        close(watch.call);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

void pause_note_exit(bool (*is_task)(void *arg, pid_t child), void *arg)
{
    if (watch.begun) {
        if (watch.running && --watch.unreaped == 0)
            pause_stop();
        return;
    }
    watch.begun = true;
    if (list_tasks(is_task, arg) && (watch.unreaped = watch.count))
        start();
}

void pause_stop(void)
{
    if (watch.running) {
        eventfd_write(watch.stop, 1);
        pthread_join(watch.thread, NULL);
        signal(WAKER, SIG_DFL);
        close(watch.stop);
        close(watch.call);
    }
    free(watch.tasks);
    watch.tasks = NULL;
    watch.count = 0;
    watch.begun = watch.running = false;
}
