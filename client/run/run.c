/* wireup run: an mpiexec for every MPI. */
#include "client/run/run.h"

#include "client/command.h"
#include "common/armor.h"
#include "common/base/attach.h"
#include "common/base/net.h"
#include "common/run.h"
#include "mapping/hostlist.h"
#include "server/greeting.h"
#include "server/spawned.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What describes a host or a login, and so is better left as each host sets it. */
static bool stays_here(const char *variable)
{
    static const char *const starts[] = {
        "DBUS_",        "DISPLAY=",     "HOME=",        "HOST=",
        "HOSTNAME=",    "KRB5CCNAME=",  "LOGNAME=",     "SSH_",
        "TMPDIR=",      "USER=",        "XAUTHORITY=",  "XDG_RUNTIME_",
        "XDG_SESSION_", "PBS_NODENUM=", "PBS_TASKNUM=", "PBS_VNODENUM="};

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_str_has_prefix(variable, starts[i]))
            return true;
    return false;
}

static char **list_variables(const struct wishes *wishes, const struct remote *remote)
{
    GPtrArray *variables = g_ptr_array_new();

    for (char **at = environ; !remote->passes_environment && *at; at++)
        if (!stays_here(*at))
            g_ptr_array_add(variables, *at);
    g_ptr_array_extend(variables, wishes->variables, nullptr, nullptr);
    g_ptr_array_add(variables, nullptr);
    return (char **)g_ptr_array_free(variables, FALSE);
}

/* A loaded map may bring programs of its own. */
static GVariant *list_apps(const struct wishes *wishes, const struct map *map,
                           const char *directory)
{
    GVariantBuilder apps;

    g_variant_builder_init(&apps, G_VARIANT_TYPE("a" ORDERS_APP));
    for (uint32_t app = 0; app < map_app_count(map); app++) {
        if (app < wishes->apps->len)
            g_variant_builder_add_value(&apps, wishes->apps->pdata[app]);
        else
            g_variant_builder_add(&apps, "(@aay^ay^ay)", variant_strings(nullptr), directory, "");
    }
    return g_variant_ref_sink(g_variant_builder_end(&apps));
}

/* The coordinator keeps this process's environment for the runs that it spawns. */
static void bequeath(const struct wishes *wishes, const struct run_plan *plan)
{
    for (guint i = 0; i < wishes->variables->len; i++)
        putenv(wishes->variables->pdata[i]);
    if (wishes->spawned)
        return;
    g_autofree char *job = g_strdup_printf("run%08x", g_random_int());

    setenv(RUN_JOB_VARIABLE, job, 1);
    setenv(RUN_HOSTS_VARIABLE, plan->slots, 1);
    setenv(RUN_ELASTIC_VARIABLE, plan->elastic ? "1" : "", 1);
}

static int start_coordinator(struct launch *launch, const struct wishes *wishes,
                             const struct map *map, struct error *err)
{
    const char *job = getenv(RUN_JOB_VARIABLE);
    struct spawned spawned = {};

    if (wishes->spawned && (!job || !spawned_decode(environ, &spawned)))
        return errorf(err, "--spawned is for wireup's own use");
    /* Open MPI 5 keeps 16 bits of a hash of the text before the @, and 15 of the number after it.
     * That text must be the same for parents and children, so the number tells runs apart too. */
    g_autofree char *name = g_strdup_printf(
        "wireup.%s@%u", job, (unsigned)(g_str_hash(job) + spawned.reservation) & 0x7fff);
    g_autofree char *step = g_strdup_printf("%s.%" G_GUINT64_FORMAT, job, spawned.reservation);
    g_autofree const char **names = g_new(const char *, map_node_count(map));
    g_autofree uint32_t *node_of = g_new(uint32_t, map_size(map));
    g_autofree char *word = armor_encode(g_variant_new_variant(map_pack(map)));

    for (uint32_t node = 0; node < map_node_count(map); node++)
        names[node] = map_node_name(map, node);
    for (uint32_t rank = 0; rank < map_size(map); rank++)
        node_of[rank] = map_node_of(map, rank);
    g_autofree char *hosts = hostlist_fold(names, map_node_count(map));
    const struct launch_plan plan = {.name = name,
                                     .launcher = RUN_LAUNCHER,
                                     .step = step,
                                     .settings = &wishes->settings,
                                     .hosts = hosts,
                                     .size = map_size(map),
                                     .node_of = node_of,
                                     .words = word,
                                     .words_length = strlen(word) + 1};

    handoff_set(&launch->handoff, HANDOFF_DEALT, "1");
    if (wishes->rank_by)
        handoff_set(&launch->handoff, HANDOFF_RANK_BY, "%s", wishes->rank_by);
    return launch_start(launch, &plan, err);
}

static uint32_t find_cautioner(const struct wishes *wishes, const struct run_plan *plan)
{
    uint32_t fullest = 0;

    if (!plan->elastic || setting_is_on(wishes->settings.values[SETTING_OVERSUBSCRIBE]))
        return ORDERS_NO_RANK;
    for (uint32_t node = 1; node < map_node_count(plan->map); node++)
        if (map_node_size(plan->map, node) > map_node_size(plan->map, fullest))
            fullest = node;
    return fullest;
}

static void clean_inheritance(const struct wishes *wishes)
{
    /* Or a socket of ours would take the place of a closed one. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    signal(SIGCHLD, SIG_DFL);
    attach_forget(&attach_own_environment);
    if (!wishes->spawned) {
        unsetenv(SPAWNED_VARIABLE);
        unsetenv(LAUNCH_PARENT_VARIABLE);
    }
    if (wishes->remote || wishes->ssh)
        setenv(REMOTE_VARIABLE, wishes->remote ? wishes->remote : remote_ssh.choice.name, 1);
    if (wishes->ssh)
        setenv(REMOTE_SSH_VARIABLE, wishes->ssh, 1);
}

static int run(int, char **argv)
{
    static struct wishes wishes;
    static struct run_plan plan;
    static struct launch launch = {.handles_signals = true};
    struct error err;
    unsigned port;

    if (!options_read(&wishes, argv))
        return EXIT_USAGE;
    clean_inheritance(&wishes);
    if (plan_make(&plan, &wishes, &err) < 0)
        return command_fail(EXIT_FAILURE, "%s", err.text);
    g_auto(GStrv) environment = g_get_environ();
    g_autofree char **variables = list_variables(&wishes, plan.remote);
    g_autofree char *key = secret_create(), *directory = g_get_current_dir();
    g_autoptr(GVariant) apps = list_apps(&wishes, plan.map, directory);
    int listener = net_listen(wishes.settings.values[SETTING_PORTS], &port, &err);

    bequeath(&wishes, &plan);
    if (listener < 0 || start_coordinator(&launch, &wishes, plan.map, &err) < 0)
        return command_fail(EXIT_FAILURE, "%s", err.text);
    const struct orders orders = {
        .key = key,
        .host = g_get_host_name(),
        .name_variable = plan.remote->name_variable ? plan.remote->name_variable : "",
        .address_variable = plan.remote->address_variable ? plan.remote->address_variable : "",
        .port = port,
        .handoff = launch.handoff.variables,
        .environment = variables,
        .directory = directory,
        .map = plan.map,
        .apps = apps,
        .reader = wishes.reader,
        .prompter =
            isatty(STDOUT_FILENO) || map_size(plan.map) == 1 ? wishes.reader : ORDERS_NO_RANK,
        .cautioner = find_cautioner(&wishes, &plan),
    };

    return job_run(&plan, &orders, &launch, environment, listener, wishes.label);
}

const struct command command_run = {"run",
                                    "Start a program of any MPI, with or without a scheduler", run};
