#include "common/base/launch.h"

#include "common/base/daemon.h"
#include "common/base/net.h"
#include "common/base/policy.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int set_random(struct handoff *handoff, const char *name)
{
    unsigned long long words[3];

    if (getrandom(words, sizeof words, 0) != sizeof words)
        return -1;
    return handoff_set(handoff, name, "%016llx%016llx%016llx", words[0], words[1], words[2]);
}

/* The nodes' daemons read it, and they keep no working directory. */
static int locate_rankfile(struct handoff *handoff, const struct settings *settings,
                           struct error *err)
{
    const char *const *values = settings->values;
    struct policy policy;
    char path[PATH_MAX];

    if (policy_parse(&policy, values[SETTING_MAP_BY], nullptr, values[SETTING_BIND_TO],
                     values[SETTING_RANKFILE], err) < 0)
        return -1;
    if (!policy.rankfile)
        return 0;
    bool in_map_by = !*values[SETTING_RANKFILE];
    enum setting_id id = in_map_by ? SETTING_MAP_BY : SETTING_RANKFILE;

    if (!realpath(policy.rankfile, path) || access(path, R_OK) < 0 ||
        handoff_set(handoff, setting_table[id].variable, "%.*s%s",
                    (int)(policy.rankfile - values[id]), values[id], path) < 0)
        return errorf(err, "cannot read the rankfile %s: %s", policy.rankfile, strerror(errno));
    return 0;
}

static int describe(struct handoff *handoff, const struct launch_plan *plan)
{
    const char *parent = getenv(LAUNCH_PARENT_VARIABLE);
    char program[PATH_MAX] = "";
    int failed = 0;

    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        *strrchr(program, '/') = '\0';
    failed |= handoff_set(handoff, HANDOFF_VERSION, "%s", PACKAGE_VERSION);
    failed |= handoff_set(handoff, HANDOFF_NAME, "%s", plan->name);
    failed |= handoff_set(handoff, HANDOFF_LAUNCHER, "%s", plan->launcher);
    failed |= handoff_set(handoff, HANDOFF_STEP, "%s", plan->step);
    failed |= handoff_set(handoff, HANDOFF_TOOLS, "%s", program);
    failed |= handoff_set(handoff, HANDOFF_PARENT, "%s", parent ? parent : "");
    failed |= set_random(handoff, HANDOFF_TICKET);
    failed |= set_random(handoff, HANDOFF_DISTRESS);
    for (int id = 0; id < SETTING_COUNT; id++)
        if (strcmp(plan->settings->values[id], setting_table[id].fallback) != 0)
            failed |=
                handoff_set(handoff, setting_table[id].variable, "%s", plan->settings->values[id]);
    return failed;
}

static FILE *write_plan(const struct launch_plan *plan)
{
    struct launch_header header = {plan->size, plan->in_parts, (uint32_t)strlen(plan->hosts) + 1,
                                   (uint32_t)plan->words_length};
    FILE *file = fdopen(memfd_create("wireup-plan", MFD_CLOEXEC), "w");

    if (!file)
        return nullptr;
    fwrite(&header, sizeof header, 1, file);
    fwrite(plan->node_of, sizeof *plan->node_of, plan->size, file);
    fwrite(plan->hosts, 1, header.hosts_length, file);
    fwrite(plan->words, 1, plan->words_length, file);
    for (char **variable = environ; *variable; variable++)
        fwrite(*variable, 1, strlen(*variable) + 1, file);
    if (fflush(file) != 0 || ferror(file)) {
        fclose(file);
        return nullptr;
    }
    return file;
}

static int start_coordinator(struct launch *launch, const struct launch_plan *plan,
                             struct error *err)
{
    unsigned port;
    int pair[2], listener = net_listen(plan->settings->values[SETTING_PORTS], &port, err);

    if (listener < 0)
        return -1;
    FILE *file = write_plan(plan);
    if (!file || handoff_set(&launch->handoff, HANDOFF_PORT, "%u", port) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0) {
        errorf(err, "%s", strerror(errno));
    } else {
        int fds[] = {pair[1], listener, fileno(file)};
        launch->coordinator =
            daemon_spawn(DAEMON_PATH, "coordinator", fds, 3, launch->handoff.variables, err);
        launch->control = pair[0];
        close(pair[1]);
    }
    if (file)
        fclose(file);
    close(listener);
    return launch->coordinator > 0 ? 0 : -1;
}

int launch_start(struct launch *launch, const struct launch_plan *plan, struct error *err)
{
    struct error trouble;
    char host[HOST_NAME_MAX + 1] = "";

    launch->coordinator = launch->control = -1;
    if (describe(&launch->handoff, plan) < 0)
        return errorf(err, "cannot describe the step: %s", strerror(errno));
    if (locate_rankfile(&launch->handoff, plan->settings, err) < 0)
        return -1;
    if (start_coordinator(launch, plan, &trouble) == 0)
        return 0;
    gethostname(host, sizeof host - 1);
    if (handoff_set(&launch->handoff, HANDOFF_TROUBLE, "there is no coordinator on %s: %s", host,
                    trouble.text) < 0)
        return errorf(err, "%s", trouble.text);
    return 0;
}

static volatile sig_atomic_t waiting_control;

static void on_termination(int)
{
    int saved = errno;

    send(waiting_control, &(char){LAUNCH_TERMINATED}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
    errno = saved;
}

static int await_verdict(int control)
{
    int verdict;

    return TEMP_FAILURE_RETRY(recv(control, &verdict, sizeof verdict, MSG_WAITALL)) ==
                   sizeof verdict
               ? verdict
               : -1;
}

/* srun's own thread for signals would send this one to its tasks, which have ended. The kernel
 * prefers the main thread, if that does not block it; a heterogeneous step waits in another. */
static int await_verdict_or_signal(int control)
{
    struct sigaction before;
    sigset_t only, mask;

    waiting_control = control;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = on_termination}, &before);
    sigprocmask(SIG_UNBLOCK, &only, &mask);

    int verdict = await_verdict(control);

    sigprocmask(SIG_SETMASK, &mask, nullptr);
    sigaction(SIGTERM, &before, nullptr);
    return verdict;
}

int launch_finish(struct launch *launch)
{
    int verdict = -1;

    if (launch->coordinator > 0) {
        if (net_send(launch->control, &(char){LAUNCH_FINISHED}, 1, -1, 0) == 1)
            verdict = (launch->handles_signals ? await_verdict
                                               : await_verdict_or_signal)(launch->control);
        TEMP_FAILURE_RETRY(waitpid(launch->coordinator, nullptr, 0));
    }
    if (launch->control >= 0)
        close(launch->control);
    handoff_clear(&launch->handoff);
    launch->coordinator = launch->control = -1;
    return verdict;
}
