/* The end of slurmstepd's sleep. The test takes slurmstepd's part. */
#include "common/base/net.h"
#include "plugins/slurm/pause.h"
#include "tests/unit/mapping_support.h"

#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TRIES = 50,
    PAUSE = 100 * 1000
};

/* Starts a task that exits with `code` once the returned descriptor is closed. */
static int start_task(int code)
{
    int ends[2];
    char byte;

    ck_assert_int_eq(pipe(ends), 0);
    if (fork() == 0) {
        for (int fd = 3; fd < 64; fd++)
            if (fd != ends[0])
                close(fd);
        _exit(read(ends[0], &byte, 1) == 0 ? code : 99);
    }
    close(ends[0]);
    return ends[1];
}

static pid_t stranger; /* a child that is no task */

static bool is_task(void *arg, pid_t child)
{
    (void)arg;
    return child != stranger;
}

static int reap(void)
{
    int status;

    ck_assert_int_gt(wait(&status), 0);
    pause_note_exit(is_task, NULL);
    return WEXITSTATUS(status);
}

/* On a busy machine a sleep can be over before anything else has run. */
static bool a_pause_is_ended(void)
{
    for (int try = 0; try < TRIES; try++)
        if (usleep(PAUSE) < 0)
            return true;
    return false;
}

static sighandler_t handler(void)
{
    struct sigaction action;

    sigaction(SIGURG, NULL, &action);
    return action.sa_handler;
}

static void own_handler(int number)
{
    (void)number;
}

START_TEST(the_sleep_is_ended_only_when_all_tasks_have)
{
    int first = start_task(1), second = start_task(2), third = start_task(4);

    close(first);
    close(second);
    int codes = reap();
    ck_assert_int_eq(usleep(PAUSE), 0);
    close(third);
    ck_assert(a_pause_is_ended());
    codes |= reap();
    ck_assert_int_eq(codes | reap(), 7);
    ck_assert(handler() == SIG_DFL);
    ck_assert_int_eq(usleep(PAUSE), 0);
}
END_TEST

START_TEST(other_sleeps_and_other_children_are_left_alone)
{
    int first = start_task(1), second = start_task(1);

    if ((stranger = fork()) == 0) {
        close(first);
        close(second);
        _exit((int)sleep(60));
    }
    close(first);
    close(second);
    reap();
    ck_assert_int_eq(usleep(2 * PAUSE), 0);
    ck_assert(a_pause_is_ended());
    reap();
    ck_assert(handler() == SIG_DFL);
    kill(stranger, SIGKILL);
}
END_TEST

static int thread_count(void)
{
    g_autoptr(GDir) threads = g_dir_open("/proc/self/task", 0, NULL);
    int count = 0;

    while (g_dir_read_name(threads))
        count++;
    return count;
}

START_TEST(the_thread_gives_up_if_no_sleep_comes)
{
    int first = start_task(1), second = start_task(2);

    close(first);
    reap();
    int with_it = thread_count();
    close(second);
    while (thread_count() == with_it)
        ck_assert_int_eq(usleep(2 * PAUSE), 0);
    ck_assert_int_eq(reap(), 2);
}
END_TEST

START_TEST(a_hook_in_a_process_of_its_own_does_nothing)
{
    int task = start_task(1), status;
    pid_t hook = fork();

    if (hook == 0) {
        pause_note_exit(is_task, NULL);
        _exit(handler() != SIG_DFL);
    }
    waitpid(hook, &status, 0);
    ck_assert_int_eq(status, 0);
    close(task);
}
END_TEST

START_TEST(it_can_be_stopped_while_a_task_runs)
{
    int first = start_task(1), second = start_task(2);

    close(first);
    reap();
    ck_assert(handler() != SIG_DFL);
    pause_stop();
    ck_assert(handler() == SIG_DFL);
    close(second);
}
END_TEST

START_TEST(a_signal_that_is_in_use_is_left_alone)
{
    int first = start_task(1), second = start_task(1);

    signal(SIGURG, own_handler);
    close(first);
    close(second);
    reap();
    ck_assert_int_eq(usleep(PAUSE), 0);
    reap();
    ck_assert(handler() == own_handler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_hook_in_a_process_of_its_own_does_nothing);
    tcase_add_test(tests, a_signal_that_is_in_use_is_left_alone);
    if (net_pidfd(getpid()) < 0 || access("/proc/thread-self/children", R_OK) < 0 ||
        access("/proc/thread-self/syscall", R_OK) < 0) {
        puts("skipped: this kernel has no pidfds, or tells too little of a thread");
        return;
    }
    tcase_add_test(tests, the_sleep_is_ended_only_when_all_tasks_have);
    tcase_add_test(tests, other_sleeps_and_other_children_are_left_alone);
    tcase_add_test(tests, the_thread_gives_up_if_no_sleep_comes);
    tcase_add_test(tests, it_can_be_stopped_while_a_task_runs);
}
