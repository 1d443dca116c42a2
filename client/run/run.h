/* The parts of `wireup run`.
 *
 *   spelling.c  other launchers' words for the options
 *   options.c   the command line
 *   hosts.c     the hosts and their slots
 *   soft.c      the ranks of programs with --soft
 *   plan.c      the map
 *   run.c       the job's name, its coordinator and its orders
 *   nodes.c     the commands that start each node's starter
 *   job.c       the running job: its nodes' links, signals and the exit status
 *   console.c   standard input, output and error
 */
#ifndef WIREUP_RUN_H
#define WIREUP_RUN_H

#include "client/programs.h"
#include "common/base/launch.h"
#include "common/base/policy.h"
#include "plugins/remote.h"
#include "server/link.h"
#include "server/starter/orders.h"

/* What the user has asked for. It lasts as long as the process. */
struct wishes {
    GArray *programs;
    GPtrArray *apps;      /* an ORDERS_APP for each */
    GPtrArray *softs;     /* and its --soft, or NULL */
    GPtrArray *variables; /* NAME=value, for all programs */
    struct settings settings;
    struct policy policy; /* from those and rank_by */
    char *hosts, *hostfile, *topology, *rank_by, *load, *remote, *ssh;
    char *spawned; /* in a run that spawn has started, each rank's host */
    uint32_t per_node, reader;
    gboolean label;
};

struct run_plan {
    const struct remote *remote;
    struct allocation *hosts;
    char *slots;  /* the hosts as a hostfile, with all their slots */
    bool elastic; /* nobody has stated those, so they are no limit */
    struct map *map;
};

/* spelling.c. Returns the words of the command line for each program, in a new array of arrays
 * that start with "run" and have the options in GLib's spelling; or NULL. */
GPtrArray *spelling_split(char **argv, const GOptionEntry *entries, struct error *err);

/* options.c. Returns false after reporting bad usage. */
bool options_read(struct wishes *wishes, char **argv);

/* hosts.c */
/* Sets *anywhere if neither the user nor a scheduler has named any. */
struct allocation *hosts_find(const struct wishes *wishes, const struct remote *remote,
                              bool *anywhere, struct error *err);
/* Gives each host that many slots, unless `each` is 0. */
int hosts_limit(struct allocation *hosts, uint32_t each, bool oversubscribe, struct error *err);

/* soft.c */
/* Sets *count to the largest number of a --soft list that is at most `most`, or to 0. */
int soft_choose(const char *list, uint32_t most, uint32_t *count, struct error *err);
/* Says how many ranks fit on some of the job's hosts, or for NULL on all. */
typedef int room_fn(void *arg, const struct allocation *hosts, uint32_t *ranks, struct error *err);
int soft_settle(const struct wishes *wishes, room_fn *measure, void *arg, struct error *err);

/* plan.c */
int plan_make(struct run_plan *plan, const struct wishes *wishes, struct error *err);

/* nodes.c */
struct nodes;
/* A command has ended. `served` has the indexes of its nodes in the map. */
typedef void nodes_fn(void *arg, const char *command, const GArray *served, int status);
struct nodes *nodes_create(struct event_base *loop, nodes_fn *ended, void *arg);
int nodes_start(struct nodes *nodes, const struct run_plan *plan, const struct orders *orders,
                char *const *environment, struct error *err);
void nodes_retract_orders(struct nodes *nodes); /* when no starter needs them any more */
void nodes_signal(const struct nodes *nodes, int signal);
bool nodes_any_running(const struct nodes *nodes);

/* job.c. Takes over the listening socket, and returns the exit status. */
int job_run(const struct run_plan *plan, const struct orders *orders, struct launch *launch,
            char *const *environment, int listener, bool label);

/* console.c */
struct console;
struct console_ops {
    void (*idle)(void *arg);              /* all output has been written */
    void (*broken)(void *arg, int error); /* some cannot be, and is dropped */
};
struct console *console_create(struct event_base *loop, bool label, const struct console_ops *ops,
                               void *arg);
void console_show(struct console *console, struct link *link, const struct message *output);
void console_say(struct console *console, const char *text); /* after the output so far */
bool console_is_idle(const struct console *console);
void console_feed(struct console *console, struct link *reader); /* NULL stops it */

#endif
