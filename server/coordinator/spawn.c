/* Children are a step of their own, started by another run of the launcher, which has a coordinator
 * of its own. The broker finds them slots, and brings back the word that they have started. */
#include "server/coordinator/coordinator.h"

#include "common/base/daemon.h"
#include "common/base/launch.h"
#include "common/process.h"
#include "server/child.h"

#include <signal.h>
#include <string.h>

/* Children that have just disconnected hold their slots for a moment longer. */
enum {
    RETRY_MILLISECONDS = 20,
    PATIENCE_MILLISECONDS = 3000
};

enum {
    INQUIRY_SECONDS = 10
};

struct child {
    struct coordinator *coordinator;
    struct request *request; /* NULL once it is answered */
    char *program;
    uint32_t parent;
    bool oversubscribe, started;
    unsigned waited;
    struct timer *retry;
    uint64_t reservation;
    pid_t pid;
    struct watch *watch;
};

static void child_destroy(struct child *child)
{
    struct coordinator *coordinator = child->coordinator;

    if (child->reservation)
        outside_tell(coordinator, MESSAGE_RELEASE, g_variant_new_uint64(child->reservation));
    if (child->request)
        request_reply(child->request, STATUS_FAILED, nullptr, nullptr);
    g_queue_remove(&coordinator->children, child);
    timer_free(child->retry);
    watch_destroy(child->watch);
    g_free(child->program);
    g_free(child);
    coordinator_unhold(coordinator);
}

static void refuse(struct child *child, const char *reason)
{
    verdict_say(child->coordinator, "rank %u cannot spawn %s: %s", child->parent, child->program,
                reason);
    child_destroy(child);
}

static void on_ended(void *arg, int status)
{
    struct child *child = arg;
    struct coordinator *coordinator = child->coordinator;
    int code = process_exit_code(status);

    if (child->request) {
        g_autofree char *reason = g_strdup_printf("the launcher exited with status %d", code);
        refuse(child, reason);
        return;
    }
    /* A spawn that failed is the parent's to judge, and it has been told. */
    if (child->started && !coordinator->child_status)
        coordinator->child_status = code;
    child_destroy(child);
}

/* The parent's settings hold for the children, however they were given. Its placement policy does
 * not, since that would put them on its own cores. */
static char **child_environment(const struct child *child, const char *spawned)
{
    const struct coordinator *coordinator = child->coordinator;
    char **environment = g_strdupv(coordinator->plan.environment);
    g_autofree char *parent = g_strdup_printf("%u:%s", child->parent, coordinator->name);

    for (int id = 0; id < SETTING_COUNT; id++) {
        g_autofree char *name = g_strconcat(SETTING_PREFIX, setting_table[id].variable, nullptr);
        bool overcommit = id == SETTING_OVERSUBSCRIBE &&
                          coordinator->launcher->overcommits(coordinator->plan.environment);
        const char *value = setting_is_placement(id) ? "" : handoff_setting(id);

        environment = g_environ_setenv(environment, name, overcommit ? "yes" : value, TRUE);
    }
    environment = g_environ_setenv(environment, LAUNCH_PARENT_VARIABLE, parent, TRUE);
    return g_environ_setenv(environment, SPAWNED_VARIABLE, spawned, TRUE);
}

static int launch(struct child *child, const struct map *map, struct error *err)
{
    struct coordinator *coordinator = child->coordinator;
    g_autofree char *spawned =
        spawned_encode(child->reservation, coordinator->slots, request_args(child->request));

    if (strlen(spawned) > SPAWNED_MOST_LENGTH)
        return errorf(err, "its arguments and variables, with the job's host list, exceed %d kB",
                      SPAWNED_MOST_LENGTH * 3 / 4 / 1024);
    g_auto(GStrv) environment = child_environment(child, spawned);
    g_auto(GStrv) command = coordinator->launcher->spawn_command(
        map, (char *[]){DAEMON_PATH, "task", nullptr}, coordinator->plan.words,
        coordinator->site_facts, &environment);
    if ((child->pid = child_start(command, environment, err)) < 0)
        return -1;
    child->watch = watch_create(coordinator->loop, child->pid, on_ended, child);
    return 0;
}

static void on_reserved(void *arg, const struct message *reply)
{
    struct child *child = arg;
    const char *reason;
    gboolean again;
    struct error err;

    g_variant_get(reply->args, "(tvb^&ay)", &child->reservation, nullptr, &again, &reason);
    g_autoptr(Map) map = child->reservation ? variant_map(reply->args, 1) : nullptr;
    if (again && (child->waited += RETRY_MILLISECONDS) < PATIENCE_MILLISECONDS)
        timer_start(child->retry, RETRY_MILLISECONDS);
    else if (!map)
        refuse(child, *reason ? reason : "there is no broker");
    else if (child->coordinator->finished || verdict_is_in(child->coordinator))
        child_destroy(child);
    else if (launch(child, map, &err) < 0)
        refuse(child, err.text);
}

static void on_broker(void *arg, struct link *broker)
{
    const struct child *child = arg;
    g_autoptr(GVariant) apps = g_variant_get_child_value(request_args(child->request), 1);

    link_call(broker, MESSAGE_RESERVE,
              g_variant_new("(@a(ayu)@a" SPAWN_APP "b)", child->coordinator->slots, apps,
                            child->oversubscribe),
              nullptr, on_reserved, arg);
}

static void reserve(void *arg)
{
    const struct child *child = arg;

    outside_reach(child->coordinator, on_broker, arg);
}

static void on_site_facts(void *arg, int status, const char *output)
{
    struct coordinator *coordinator = arg;

    coordinator->site_facts = g_strdup(status == 0 ? output : "");
    for (const GList *at = coordinator->children.head; at; at = at->next)
        timer_start(((struct child *)at->data)->retry, 0);
}

/* The first child asks about the site, and those that come meanwhile wait with it. */
static void prepare(struct child *child)
{
    struct coordinator *coordinator = child->coordinator;
    char *const *command = (char *const *)coordinator->launcher->site_command;

    if (coordinator->site_facts)
        reserve(child);
    else if (!command)
        on_site_facts(coordinator, 0, "");
    else if (coordinator->children.length == 1)
        child_run(coordinator->loop, command, INQUIRY_SECONDS, on_site_facts, coordinator);
}

static char *first_program(GVariant *apps)
{
    g_auto(GStrv) argv = nullptr;

    if (g_variant_n_children(apps)) {
        g_autoptr(GVariant) app = g_variant_get_child_value(apps, 0);
        g_variant_get_child(app, 0, "^aay", &argv);
    }
    return g_strdup(argv && argv[0] ? argv[0] : "nothing");
}

void spawn_begin(struct coordinator *coordinator, struct request *request)
{
    struct child *child = g_new(struct child, 1);
    g_autoptr(GVariant) apps = nullptr;
    gboolean oversubscribe;
    uint32_t parent;

    g_variant_get(request_args(request), "(u@a" SPAWN_APP "@aaybb)", &parent, &apps, nullptr,
                  &oversubscribe, nullptr);
    *child = (struct child){
        .coordinator = coordinator,
        .request = request,
        .program = first_program(apps),
        .parent = parent,
        .oversubscribe = oversubscribe || setting_is_on(handoff_setting(SETTING_OVERSUBSCRIBE)) ||
                         coordinator->launcher->overcommits(coordinator->plan.environment),
        .retry = timer_new(coordinator->loop, reserve, child),
    };
    g_queue_push_tail(&coordinator->children, child);
    coordinator_hold(coordinator);
    if (g_variant_n_children(coordinator->slots))
        prepare(child);
    else
        refuse(child, coordinator->no_slots.text);
}

void spawn_born(struct coordinator *coordinator, struct request *request)
{
    g_autoptr(GVariant) map = nullptr;
    uint64_t reservation;
    gboolean started;
    const char *job;

    g_variant_get(request_args(request), "(tb^&ayv)", &reservation, &started, &job, &map);
    for (const GList *at = coordinator->children.head; at; at = at->next) {
        struct child *child = at->data;

        if (child->reservation != reservation || !child->request)
            continue;
        child->started = started;
        request_reply(g_steal_pointer(&child->request), started ? STATUS_OK : STATUS_FAILED,
                      g_variant_new("(^ayv)", job, map), nullptr);
    }
    request_reply(request, STATUS_OK, nullptr, nullptr);
}

void spawn_collapse(struct coordinator *coordinator)
{
    outside_tell(coordinator, MESSAGE_COLLAPSED, nullptr);
    for (const GList *at = coordinator->children.head; at; at = at->next) {
        struct child *child = at->data;

        if (!child->watch || !child->request)
            continue;
        request_reply(g_steal_pointer(&child->request), STATUS_FAILED, nullptr, nullptr);
        kill(child->pid, SIGTERM);
    }
}

void spawn_signal_all(struct coordinator *coordinator, int signal)
{
    for (const GList *at = coordinator->children.head; at; at = at->next) {
        const struct child *child = at->data;

        if (child->watch)
            kill(child->pid, signal);
    }
}
