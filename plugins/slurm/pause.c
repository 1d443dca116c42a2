/* The wait is done here, in the hook that comes just before the sleep, and one signal that does
 * nothing then ends the sleep itself. */
#include "plugins/slurm/pause.h"

#include "common/base/net.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PAUSE_MILLISECONDS = 100,
    SIGNAL_NANOSECONDS = 2 * 1000 * 1000, /* by when slurmstepd is asleep */
    WAKER = SIGURG                        /* which is ignored by default */
};

static pid_t *tasks; /* that are not yet reaped */
static size_t task_count;
/* After a sleep slurmstepd reaps all that have ended, and sleeps again only after the next. */
static bool reaping;
static timer_t timer;
static bool armed;

void pause_note_task(pid_t pid)
{
    pid_t *more = reallocarray(tasks, task_count + 1, sizeof pid);

    if (more)
        (tasks = more)[task_count++] = pid;
}

static long now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/* Returns false if it cannot wait for them. */
static bool await_tasks(void)
{
    long deadline = now() + PAUSE_MILLISECONDS, left;

    for (size_t i = 0; i < task_count && (left = deadline - now()) > 0; i++) {
        int pidfd = net_pidfd(tasks[i]);

        if (pidfd < 0)
            return false;
        net_wait(pidfd, POLLIN, (int)left);
        close(pidfd);
    }
    return true;
}

static bool any_has_ended(void)
{
    siginfo_t info = {0};

    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

/* Nobody else in the process may have a use for it. */
static bool signal_is_free(void)
{
    struct sigaction action;
    sigset_t blocked;

    sigaction(WAKER, NULL, &action);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return action.sa_handler == SIG_DFL && !sigismember(&blocked, WAKER);
}

static void wake(int number)
{
    (void)number;
}

static void arm(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKER};

    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
    armed = timer_create(CLOCK_MONOTONIC, &event, &timer) == 0;
    if (!armed)
        return;
    sigaction(WAKER, &(struct sigaction){.sa_handler = wake, .sa_flags = SA_RESTART}, NULL);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, SIGNAL_NANOSECONDS}}, NULL);
}

static void disarm(void)
{
    timer_delete(timer);
    signal(WAKER, SIG_DFL);
    armed = false;
}

void pause_note_exit(pid_t pid)
{
    if (armed)
        disarm();
    for (size_t i = 0; i < task_count; i++)
        if (tasks[i] == pid)
            tasks[i] = tasks[--task_count];
    if (task_count && !reaping && signal_is_free() && await_tasks())
        arm();
    reaping = any_has_ended();
}
