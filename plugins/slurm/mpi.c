/* mpi_wireup.so: Slurm's way into wireup.
 *
 * slurmctld and slurmd load every mpi plugin, and slurmstepd runs this one as root, so it links
 * libc alone and does little. In srun it starts the coordinator. In slurmstepd it only copies
 * variables and opens a socket pair; they are first used in the task hook, which runs as the user.
 */
#include "common/base/attach.h"
#include "common/base/launch.h"
#include "plugins/slurm/hooks.h"
#include "plugins/slurm/ids.h"
#include "plugins/slurm/placement.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/spank.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char plugin_name[] = "PMI-1, PMI-2 and PMIx from wireup";
const char plugin_type[] = "mpi/wireup";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;
const uint32_t plugin_id = 0x77697265; /* srun sends this number, so it must never change */
PLUGIN_STAMP(SLURM_VERSION_NUMBER);

/* Slurm exports these, but declares them in no public header. */
extern int slurm_env_array_overwrite(char ***env, const char *name, const char *value);
extern char *slurm_getenvp(char **env, const char *name);
extern void slurm_unsetenvp(char **env, const char *name);
[[gnu::weak]]
extern uint16_t *slurm_get_srun_port_range(void);

struct step_info {
    uint32_t het_job_id;
    uint32_t het_job_task_offset;
    slurm_step_id_t step_id;
    slurm_step_layout_t *step_layout;
};

/* The part that is the same in every release. */
struct task_info {
    void *client;
    uint32_t gtaskid;
    int ltaskid;
    uint32_t ltasks, nnodes, nodeid, ntasks;
};

/* In srun, where each part of a heterogeneous step has a thread. */
static struct {
    pthread_mutex_t lock;
    unsigned users;
    struct settings options, site;
    struct launch launch;
} client = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    struct handoff handoff;
    struct attach_channel channel;
    uint32_t exits;
} stepd = {.channel = {-1, -1}};

static const char *get_variable(void *env, const char *name)
{
    return slurm_getenvp(*(char ***)env, name);
}

static void set_variable(void *env, const char *name, const char *value)
{
    if (value)
        slurm_env_array_overwrite(env, name, value);
    else
        slurm_unsetenvp(*(char ***)env, name);
}

static void complain(const struct error *err)
{
    dprintf(STDERR_FILENO, "wireup: %s\n", err->text);
}

/* A daemon's environment is clean, but Slurm's commands must find the cluster. */
static void keep_slurm_conf(struct handoff *handoff, char **env)
{
    for (; env && *env; env++)
        if (strncmp(*env, "SLURM_CONF", strlen("SLURM_CONF")) == 0)
            handoff_put(handoff, *env);
}

/* Returns the command line as NUL-terminated words, or NULL. */
static char *read_command_line(size_t *length)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *words = nullptr, *word = nullptr;
    FILE *out = file ? open_memstream(&words, length) : nullptr;
    size_t room = 0;
    ssize_t got;

    while (out && (got = getdelim(&word, &room, '\0', file)) > 0)
        fwrite(word, 1, got, out);
    free(word);
    if (out)
        fclose(out);
    if (file)
        fclose(file);
    return words;
}

static int start_launch(const struct step_info *info, struct error *err)
{
    const slurm_step_layout_t *layout = info->step_layout;
    const uint16_t *range = slurm_get_srun_port_range ? slurm_get_srun_port_range() : nullptr;
    const char *restarts = getenv("SLURM_RESTART_COUNT");
    uint32_t job = info->het_job_id != NO_VAL ? info->het_job_id : info->step_id.job_id;
    uint32_t number = info->step_id.step_id;
    char name[64], step[32], ports[16];
    struct settings settings;

    /* With srun --async this hook runs as root inside a slurmstepd. */
    if (strncmp(program_invocation_short_name, "slurmstepd", strlen("slurmstepd")) == 0)
        return errorf(err, "srun --async cannot be used with --mpi=wireup");
    if (placement_resolve(&settings, &client.options, &client.site, err) < 0)
        return -1;
    if (!*settings.values[SETTING_PORTS] && range && range[0]) {
        snprintf(ports, sizeof ports, "%u-%u", range[0], range[1]);
        settings.values[SETTING_PORTS] = ports;
    }
    snprintf(name, sizeof name, "wireup.%u.%u.%u@%u", job, restarts ? setting_number(restarts) : 0,
             STEP_NAME_HIGH(number), STEP_NAME_LOW(number));
    snprintf(step, sizeof step, "%u.%u", job, number);

    uint32_t *node_of = calloc(layout->task_cnt, sizeof *node_of);
    struct launch_plan plan = {name,
                               "slurm",
                               step,
                               &settings,
                               layout->node_list,
                               layout->task_cnt,
                               node_of,
                               info->het_job_task_offset != NO_VAL,
                               nullptr,
                               0};
    char *words = read_command_line(&plan.words_length);
    int result = errorf(err, "cannot describe the step: %s", strerror(errno));

    if (node_of && words) {
        for (uint32_t node = 0; node < layout->node_cnt; node++)
            for (uint32_t i = 0; i < layout->tasks[node]; i++)
                node_of[layout->tids[node][i]] = node;
        plan.words = words;
        keep_slurm_conf(&client.launch.handoff, environ);
        if (placement_adopt_site(&settings, &client.site, words, plan.words_length))
            handoff_set(&client.launch.handoff, HANDOFF_BY_SITE, "1");
        result = launch_start(&client.launch, &plan, err);
    }
    free(words);
    free(node_of);
    return result;
}

/* If prelaunch fails, srun sits out KillWait for a step that never began. So the step begins, and
 * its tasks end before they run their programs. */
static int refuse_launch(const struct error *err)
{
    complain(err);
    handoff_clear(&client.launch.handoff);
    client.launch.coordinator = client.launch.control = -1;
    return handoff_set(&client.launch.handoff, HANDOFF_REFUSED, "1");
}

static void export_handoff(const struct step_info *info, char ***env)
{
    char name[128], part[16];

    for (char **at = client.launch.handoff.variables; *at; at++) {
        int length = (int)strcspn(*at, "=");

        snprintf(name, sizeof name, "%.*s", length, *at);
        if (strncmp(name, HANDOFF_PREFIX, strlen(HANDOFF_PREFIX)) == 0)
            set_variable(env, name, *at + length + 1);
    }
    snprintf(part, sizeof part, "%u",
             info->het_job_task_offset == NO_VAL ? 0 : info->het_job_task_offset);
    set_variable(env, HANDOFF_PREFIX HANDOFF_PART, part);
}

void *mpi_p_client_prelaunch(const struct step_info *info, char ***env)
{
    struct error err;

    pthread_mutex_lock(&client.lock);
    int result = client.users || start_launch(info, &err) == 0 ? 0 : refuse_launch(&err);
    if (result == 0) {
        client.users++;
        export_handoff(info, env);
    }
    pthread_mutex_unlock(&client.lock);
    return result == 0 ? &client : nullptr;
}

int mpi_p_client_fini(void *state)
{
    int verdict = -1;

    pthread_mutex_lock(&client.lock);
    if (state && --client.users == 0)
        verdict = launch_finish(&client.launch);
    pthread_mutex_unlock(&client.lock);
    /* To srun 0 means "no opinion", but it exits with the low byte of anything else. */
    return verdict < 0 ? 0 : verdict == 0 ? 0x100 : verdict;
}

int mpi_p_slurmstepd_prefork(const void *, char ***env)
{
    struct error err;
    char name[128];

    /* Nothing that slurmstepd starts from here on, a task or an epilog, gets these. */
    for (char **at = *env; *at;) {
        size_t length = strcspn(*at, "=");

        if (strncmp(*at, HANDOFF_PREFIX, strlen(HANDOFF_PREFIX)) != 0 || !(*at)[length] ||
            length >= sizeof name) {
            at++;
            continue;
        }
        handoff_put(&stepd.handoff, *at);
        snprintf(name, sizeof name, "%.*s", (int)length, *at);
        set_variable(env, name, nullptr);
        at = *env;
    }
    if (attach_open(&stepd.channel, &err) < 0) {
        slurm_error("wireup: %s", err.text);
        return SLURM_ERROR;
    }
    return SLURM_SUCCESS;
}

int mpi_p_slurmstepd_task(const struct task_info *info, char ***env)
{
    const struct environment environment = {get_variable, set_variable, env};
    const char *host = get_variable(env, "SLURM_SRUN_COMM_HOST");
    const char *node = get_variable(env, "SLURMD_NODENAME");
    const char *index = get_variable(env, "SLURM_NODEID");
    const char *gpus = get_variable(env, "SLURM_STEP_GPUS");
    struct error err;

    /* Returning an error would have Slurm add a misleading line for each task. */
    if (*handoff_find(stepd.handoff.variables, HANDOFF_REFUSED))
        _exit(EXIT_FAILURE);
    keep_slurm_conf(&stepd.handoff, *env);
    handoff_set(&stepd.handoff, HANDOFF_HOST, "%s", host ? host : "");
    handoff_set(&stepd.handoff, HANDOFF_NODE, "%s", node ? node : "");
    handoff_set(&stepd.handoff, HANDOFF_SIZE, "%u", info->ntasks);
    handoff_set(&stepd.handoff, HANDOFF_TASKS, "%u", info->ltasks);
    handoff_set(&stepd.handoff, HANDOFF_INDEX, "%s", index ? index : "");
    handoff_set(&stepd.handoff, HANDOFF_GPUS, "%s", gpus ? gpus : "");
    if (attach_task(&stepd.channel, &stepd.handoff, info->ltaskid, info->gtaskid, &environment,
                    &err) == 0)
        return SLURM_SUCCESS;
    if (!*err.text)
        _exit(EXIT_FAILURE);
    complain(&err);
    return SLURM_ERROR;
}

/* wireup takes no part in mpi.conf, but Slurm requires these. */
void mpi_p_conf_options(void **, int *)
{
}

void mpi_p_conf_set(void *)
{
}

void *mpi_p_conf_get(void)
{
    return nullptr;
}

void *mpi_p_conf_get_printable(void)
{
    return nullptr;
}

static void choose(const struct settings *options, const struct settings *site)
{
    client.options = *options;
    client.site = *site;
}

/* If any task was killed, srun drops the output that it has not read when the last node reports its
 * exits. slurmstepd gives output this long a start, but only where a node has several tasks. */
static void promise_exits(void)
{
    enum {
        HOLD_MILLISECONDS = 100
    };

    if (stepd.channel.ours >= 0)
        attach_promise_exits(&stepd.channel, HOLD_MILLISECONDS);
}

static void note_cores(const char *cores)
{
    handoff_set(&stepd.handoff, HANDOFF_CORES, "%s", cores);
}

static void task_exit(uint32_t local, int status, uint32_t task_count)
{
    if (stepd.channel.ours < 0)
        return;
    attach_report_exit(&stepd.channel, local, status);
    /* Slurm is about to kill what is left, and sleeps for a second if it finds anything. */
    if (++stepd.exits == task_count)
        attach_await_daemon(&stepd.channel);
}

const struct plugin_hooks wireup_plugin_hooks = {PACKAGE_VERSION, choose, promise_exits, note_cores,
                                                 task_exit};
