/* The end of slurmstepd's sleep. The test takes slurmstepd's part. */
#include "plugins/slurm/pause.h"
#include "tests/unit/mapping_support.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TASKS = 3,
    TRIES = 20
};

/* Starts a task that exits with `code` once the returned descriptor is closed. */
static int start_task(int code)
{
    int ends[2];
    char byte;

    ck_assert_int_eq(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        for (int fd = 3; fd < 64; fd++)
            if (fd != ends[0])
                close(fd);
        _exit(read(ends[0], &byte, 1) == 0 ? code : 99);
    }
    close(ends[0]);
    pause_note_task(pid);
    return ends[1];
}

/* Leaves the task to be reaped. */
static void await_end(void)
{
    ck_assert_int_eq(waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOWAIT), 0);
}

static int reap(void)
{
    int status;
    pid_t pid = wait(&status);

    ck_assert_int_gt(pid, 0);
    pause_note_exit(pid);
    return WEXITSTATUS(status);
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

/* On a busy machine the signal can come before the sleep, which then runs its course. */
START_TEST(the_sleep_is_ended_and_every_status_is_left_to_reap)
{
    bool ended = false;

    for (int try = 0; try < TRIES && !ended; try++) {
        int holds[TASKS], codes = 0;

        for (int i = 0; i < TASKS; i++)
            holds[i] = start_task(1 << i);
        for (int i = 0; i < TASKS; i++)
            close(holds[i]);
        codes |= reap();
        ended = usleep(100 * 1000) < 0;
        for (int i = 1; i < TASKS; i++)
            codes |= reap();
        ck_assert_int_eq(codes, (1 << TASKS) - 1);
        ck_assert(handler() == SIG_DFL);
    }
    ck_assert(ended);
}
END_TEST

START_TEST(a_task_that_runs_on_holds_nothing_up)
{
    int first = start_task(1), second = start_task(2), third = start_task(3);

    close(first);
    ck_assert_int_eq(reap(), 1);
    ck_assert(handler() != SIG_DFL);
    close(second);
    ck_assert_int_eq(reap(), 2);
    ck_assert(handler() != SIG_DFL);
    close(third);
    ck_assert_int_eq(reap(), 3);
    ck_assert(handler() == SIG_DFL);
}
END_TEST

/* The signal would then meet a task's epilog. */
START_TEST(no_signal_is_sent_where_no_sleep_follows)
{
    int first = start_task(1), last = start_task(3);
    pid_t pid;

    close(first);
    pid = wait(NULL);
    close(start_task(2));
    await_end();
    pause_note_exit(pid);
    ck_assert_int_eq(reap(), 2);
    ck_assert(handler() == SIG_DFL);
    close(last);
    ck_assert_int_eq(reap(), 3);
}
END_TEST

START_TEST(a_signal_that_is_in_use_is_left_alone)
{
    int first = start_task(1), second = start_task(1);

    signal(SIGURG, own_handler);
    close(first);
    close(second);
    reap();
    ck_assert_int_eq(usleep(20 * 1000), 0);
    reap();
    ck_assert(handler() == own_handler);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_sleep_is_ended_and_every_status_is_left_to_reap);
    tcase_add_test(tests, a_task_that_runs_on_holds_nothing_up);
    tcase_add_test(tests, no_signal_is_sent_where_no_sleep_follows);
    tcase_add_test(tests, a_signal_that_is_in_use_is_left_alone);
}
