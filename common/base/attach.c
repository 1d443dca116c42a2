#include "common/base/attach.h"

#include "common/base/daemon.h"
#include "common/base/launch.h"
#include "common/base/net.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DAEMON_EXIT_MILLISECONDS = 2000,
    MIDDLE_STACK = 64 * 1024
};

int attach_open(struct attach_channel *channel, struct error *err)
{
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return errorf(err, "cannot make a socket pair: %s", strerror(errno));
    /* The daemon sends one byte when it is up, and the kernel adds its pid. */
    setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    *channel = (struct attach_channel){pair[0], pair[1]};
    return 0;
}

void attach_close(struct attach_channel *channel)
{
    close(channel->ours);
    close(channel->daemons);
    *channel = (struct attach_channel){-1, -1};
}

static void notify(const struct attach_channel *channel, const struct attach_message *message)
{
    size_t length = offsetof(struct attach_message, cpus);

    /* A full channel empties at once, unless the daemon is dead: then never wait for it again. */
    while (net_send(channel->ours, message, length, -1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
        if (!net_wait(channel->ours, POLLOUT, 1000))
            shutdown(channel->ours, SHUT_WR);
}

void attach_promise_exits(const struct attach_channel *channel, uint32_t hold)
{
    notify(channel, &(struct attach_message){.kind = ATTACH_PROMISE, .hold = hold});
}

void attach_report_exit(const struct attach_channel *channel, uint32_t local, int status)
{
    notify(channel,
           &(struct attach_message){.kind = ATTACH_EXIT, .local = local, .status = status});
}

void attach_await_daemon(const struct attach_channel *channel)
{
    pid_t pid = 0;
    char byte;

    if (net_receive(channel->ours, &byte, 1, nullptr, &pid, 0) <= 0 || pid <= 0)
        return;
    int pidfd = net_pidfd(pid);
    if (pidfd >= 0) {
        net_wait(pidfd, POLLIN, DAEMON_EXIT_MILLISECONDS);
        close(pidfd);
    } else if (errno != ESRCH) {
        /* Without pidfds, the daemon's last act, which shuts the channel, has to do. */
        net_wait(channel->ours, POLLRDHUP, DAEMON_EXIT_MILLISECONDS);
        usleep(2000);
    }
}

static const char *get_own(void *, const char *name)
{
    return getenv(name);
}

static void set_own(void *, const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

const struct environment attach_own_environment = {get_own, set_own, nullptr};

void attach_forget(const struct environment *environment)
{
    const char *marker = environment->get(environment->arg, ATTACH_MARKER);
    char names[ATTACH_MOST_REPLY], *rest;

    if (!marker)
        return;
    snprintf(names, sizeof names, "%s", marker + strcspn(marker, ":"));
    for (char *name = strtok_r(names, ":,", &rest); name; name = strtok_r(nullptr, ",", &rest))
        environment->set(environment->arg, name, nullptr);
    environment->set(environment->arg, ATTACH_MARKER, nullptr);
}

struct birth {
    const struct attach_channel *channel;
    struct handoff handoff;
    pid_t pid;
    struct error *err;
};

static int be_middle(void *arg)
{
    struct birth *birth = arg;

    birth->pid = daemon_spawn(DAEMON_PATH, "node", &birth->channel->daemons, 1,
                              birth->handoff.variables, birth->err);
    return 0;
}

/* The daemon must not be the task's child, or the program would inherit it. The process between
 * them borrows the task's memory, since to copy a slurmstepd takes longer than all the rest.
 * Returns a descriptor that is readable if the daemon ends, or -1 with err->text empty if the
 * kernel has none. */
static int start_daemon(const struct attach_channel *channel, const struct handoff *handoff,
                        struct error *err)
{
    struct birth birth = {channel, *handoff, -1, err};
    alignas(max_align_t) char stack[MIDDLE_STACK];

    handoff_set(&birth.handoff, HANDOFF_STARTER, "%s", PACKAGE_VERSION);
    errorf(err, "the process that starts " DAEMON_PATH " was killed");
    pid_t middle = clone(be_middle, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &birth);
    if (middle < 0)
        return errorf(err, "cannot start %s: %s", DAEMON_PATH, strerror(errno));
    TEMP_FAILURE_RETRY(waitpid(middle, nullptr, 0));
    if (birth.pid < 0)
        return -1;
    int pidfd = net_pidfd(birth.pid);
    if (pidfd < 0 && errno == ESRCH)
        return errorf(err, "%s ended at once", DAEMON_PATH);
    err->text[0] = '\0';
    return pidfd;
}

/* Reads the daemon's answer from `fd`. The starter holds the daemon's end of the channel too, so a
 * dead daemon is silent: local task 0 watches it, and shuts the channel to tell the others. */
static int await_answer(const struct attach_channel *channel, int fd, int daemon, char *answer,
                        struct error *err)
{
    struct pollfd watched[] = {{fd, POLLIN, 0}, {channel->ours, POLLRDHUP, 0}, {daemon, POLLIN, 0}};
    size_t length = 0;

    for (int seconds = 0; seconds < ATTACH_SECONDS;) {
        int ready = poll(watched, 3, 1000);
        seconds += ready == 0;
        if (ready <= 0)
            continue;
        ssize_t got = recv(fd, answer + length, ATTACH_MOST_REPLY - length, MSG_DONTWAIT);
        if (got <= 0)
            return errorf(err, "%s ended at once", DAEMON_PATH);
        length += got;
        if (length >= 2 && !answer[length - 1] && !answer[length - 2])
            return 0;
    }
    return errorf(err, "%s did not answer within %d s", DAEMON_PATH, ATTACH_SECONDS);
}

static int greet(const struct attach_channel *channel, const struct handoff *handoff,
                 struct attach_message *hello, const int pair[2], char *answer, struct error *err)
{
    int daemon = -1;

    if (hello->local == 0 && (daemon = start_daemon(channel, handoff, err)) < 0 && err->text[0])
        return -1;
    sched_getaffinity(0, sizeof hello->cpus, hello->cpus);
    /* If this fails, so does the wait for an answer. */
    while (net_send(channel->ours, hello, sizeof *hello, pair[1], MSG_DONTWAIT) < 0 &&
           errno == EAGAIN && net_wait(channel->ours, POLLOUT, ATTACH_SECONDS * 1000))
        continue;
    int result = await_answer(channel, pair[0], daemon, answer, err);
    if (daemon >= 0)
        close(daemon);
    return result;
}

/* Lets the coordinator explain, and end the step, if ranks elsewhere come to wait for these. */
static void send_distress(char *const *variables, uint32_t rank, const struct error *reason)
{
    struct distress distress = {.reason = *reason};
    int fd = net_dial(handoff_find(variables, HANDOFF_HOST), handoff_find(variables, HANDOFF_PORT),
                      nullptr);

    if (fd < 0)
        return;
    memcpy(distress.magic, DISTRESS_MAGIC, sizeof distress.magic);
    snprintf(distress.token, sizeof distress.token, "%s",
             handoff_find(variables, HANDOFF_DISTRESS));
    snprintf(distress.rank, sizeof distress.rank, "%u", rank);
    snprintf(distress.part, sizeof distress.part, "%s", handoff_find(variables, HANDOFF_PART));
    if (net_wait(fd, POLLOUT, NET_CONNECT_SECONDS * 1000) == POLLOUT)
        net_send(fd, &distress, sizeof distress, -1, 0);
    close(fd);
}

/* PMI_FD is at its end, and a PMIx namespace without a rank makes PMIx_Init fail outright. */
static void make_up_answer(char *const *variables, uint32_t rank, char *answer)
{
    snprintf(answer, ATTACH_MOST_REPLY,
             "PMI_RANK=%u%cPMI_SIZE=%s%cPMIX_NAMESPACE=%s%c?MPIR_CVAR_PMI_VERSION=1%c", rank, 0,
             handoff_find(variables, HANDOFF_SIZE), 0, handoff_find(variables, HANDOFF_NAME), 0, 0);
}

/* `before` is the character before the list. */
static void add_cpus(char *before, cpu_set_t *cpus, size_t size)
{
    while (*before) {
        unsigned long cpu = strtoul(before + 1, &before, 10);
        unsigned long last = *before == '-' ? strtoul(before + 1, &before, 10) : cpu;

        for (; cpu <= last && cpu < ATTACH_MOST_CPUS; cpu++)
            CPU_SET_S(cpu, size, cpus);
    }
}

static int apply(char *answer, const char *job, int fd, const struct environment *environment,
                 struct error *err)
{
    char marker[ATTACH_MOST_REPLY + 128], number[16];
    int length = snprintf(marker, sizeof marker, "%.63s:PMI_FD", job);
    cpu_set_t cpus[ATTACH_MOST_CPUS / CPU_SETSIZE];

    CPU_ZERO_S(sizeof cpus, cpus);
    for (char *item = answer, *next; *item; item = next) {
        next = item + strlen(item) + 1;
        if (*item == ATTACH_REFUSE)
            return errorf(err, "%s", item + 1);
        if (*item == ATTACH_BIND) {
            add_cpus(item, cpus, sizeof cpus);
            continue;
        }
        char *value = item, *name = strsep(&value, "=");
        if (*name == ATTACH_DEFAULT && environment->get(environment->arg, ++name))
            continue;
        environment->set(environment->arg, name, value);
        length += snprintf(marker + length, sizeof marker - length, ",%s", name);
    }
    if (CPU_COUNT_S(sizeof cpus, cpus) && sched_setaffinity(0, sizeof cpus, cpus) < 0)
        return errorf(err, "cannot bind to its CPUs: %s", strerror(errno));
    snprintf(number, sizeof number, "%d", fd);
    environment->set(environment->arg, "PMI_FD", number);
    environment->set(environment->arg, ATTACH_MARKER, marker);
    return fcntl(fd, F_SETFD, 0);
}

int attach_task(const struct attach_channel *channel, const struct handoff *handoff, uint32_t local,
                uint32_t rank, const struct environment *environment, struct error *err)
{
    /* What another launcher's outer step may have left, and a client would prefer to ours. */
    static const char *const foreign[] = {"PMI_PORT",          "PMI_ID",
                                          "PMI_SPAWNED",       "PMIX_RANK",
                                          "PMIX_SERVER_URI51", LAUNCH_PARENT_VARIABLE};
    struct attach_message hello = {ATTACH_HELLO, local, rank, .pid = getpid()};
    char *const *variables = handoff->variables;
    char answer[ATTACH_MOST_REPLY];
    struct error trouble;
    int pair[2];

    attach_forget(environment);
    for (size_t i = 0; i < sizeof foreign / sizeof *foreign; i++)
        environment->set(environment->arg, foreign[i], nullptr);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return errorf(err, "cannot make a socket pair: %s", strerror(errno));
    if (greet(channel, handoff, &hello, pair, answer, &trouble) < 0) {
        if (local == 0) {
            shutdown(channel->ours, SHUT_RDWR);
            dprintf(STDERR_FILENO, "wireup: MPI programs cannot start on %s: %s\n",
                    handoff_find(variables, HANDOFF_NODE), trouble.text);
            send_distress(variables, rank, &trouble);
        }
        shutdown(pair[1], SHUT_RDWR);
        make_up_answer(variables, rank, answer);
    }
    close(pair[1]);
    return apply(answer, handoff_find(variables, HANDOFF_NAME), pair[0], environment, err);
}
