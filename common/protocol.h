/* The contract between a node daemon, the host, and the protocols that it serves to its tasks.
 *
 * Everything here runs on the daemon's one event loop. A protocol counts the arrivals of local
 * ranks and keeps their data; the host moves bytes between nodes, and alone decides when a step has
 * failed. Arguments are lent for the call. A callback runs exactly once, possibly before the call
 * that was given it returns, and never after the protocol's destroy(). */
#ifndef WIREUP_PROTOCOL_H
#define WIREUP_PROTOCOL_H

#include "common/base/error.h"
#include "common/base/settings.h"
#include "common/terms.h"

struct event_base;
struct map;

/* A task of this node. Its index in step.tasks, its local rank, is called `local` below. */
struct task {
    uint32_t rank;
    pid_t pid;
    char *cpus; /* the CPUs that it may use, as "0-3,8" */
};

struct step {
    const char *name; /* at most JOB_NAME_MAX characters */
    const char *hostname;
    uint32_t size;
    uint32_t task_count;
    unsigned offer;       /* of enum dialect */
    bool survive;         /* on-failure=notify: collectives finish among the living */
    struct member parent; /* the rank that spawned this step; job is NULL if none did */

    /* Known from start() on. */
    const struct task *tasks;
    const struct map *map;
    uint32_t node; /* this node's index in the map */
    uint32_t universe;
    char *const *preput; /* from the parent: key, value, key, value, ..., NULL */
};

struct outcome {
    enum status status;
    /* Of a collective: every node's contribution, this node's too, joined in no fixed order and
     * with no separators. Of a fetch: the owner's answer. Never NULL; take a reference to keep it.
     */
    GBytes *data;
    uint64_t context; /* of a group construct: not 0, and unique among connected jobs */
};

typedef void outcome_fn(void *arg, const struct outcome *outcome);
typedef void status_fn(void *arg, enum status status);

static inline void outcome_empty(outcome_fn *done, void *arg, enum status status)
{
    g_autoptr(GBytes) nothing = g_bytes_new(nullptr, 0);

    done(arg, &(struct outcome){status, nothing, 0});
}

struct spawn_app {
    char *const *argv; /* argv[0] is the program */
    char *const *env;  /* NAME=value, added to the parent's launch environment; may be NULL */
    uint32_t count;
    const char *wdir, *hosts, *hostfile, *path; /* each may be NULL */
};

struct spawn {
    const struct spawn_app *apps;
    size_t app_count;
    char *const *preput; /* as in struct step; may be NULL */
    bool oversubscribe;
    bool must_init; /* the parent will wait for the children, so one that never joins has failed */
};

/* `job` and `map` are NULL unless status is STATUS_OK. */
typedef void job_fn(void *arg, enum status status, const char *job, const struct map *map);

enum cleanup_kind {
    CLEANUP_FILE,
    CLEANUP_DIRECTORY, /* the files directly in it, and itself if that empties it */
    CLEANUP_TREE,
    CLEANUP_KEEP, /* spare this file in a directory or tree */
};

struct cleanup {
    enum cleanup_kind kind;
    bool keep_top;
    const char *path;
};

struct host {
    struct event_base *loop;
    const struct step *step;

    /* Writes to the task's socket, with a copy of descriptor `fd` unless that is -1. */
    void (*send)(struct host *, uint32_t local, const void *bytes, size_t length, int fd);
    /* Shows the user one line, after "wireup: ". */
    void (*say)(struct host *, const char *text);
    /* Returns the path of this node's hwloc topology as XML, or NULL. The first call may be slow.
     */
    const char *(*topology)(struct host *);
    /* The same as an hwloc_topology_t, which the host keeps. */
    void *(*hardware)(struct host *);
    /* Lists the objects of an hwloc type that the CPUs touch, as "0-1", for g_free(). Returns NULL
     * if they are all that the step may use, or if that is not known. */
    char *(*locate)(struct host *, const char *cpus, const char *type);
    /* Returns a directory that is private to this step and removed with it, or NULL. */
    const char *(*directory)(struct host *);
    /* Removes a file or a directory when the step ends, even if the daemon is killed. */
    void (*clean_up)(struct host *, const struct cleanup *);
    /* A client is waiting for start(). If that cannot come, the host explains and ends the step. */
    void (*need)(struct host *);
    /* Explains why the step cannot go on, and ends it. */
    void (*fail)(struct host *, const char *text);

    /* A program has initialised. If the dialect is not on offer, the host explains that, ends the
     * step and returns false. */
    bool (*begin)(struct host *, uint32_t local, enum dialect);
    /* It has finalized: acknowledge that when `done` is called. It may begin again. */
    void (*finish)(struct host *, uint32_t local, status_fn *done, void *arg);
    /* Its connection has closed without a finalize. */
    void (*vanish)(struct host *, uint32_t local);
    void (*abort)(struct host *, uint32_t local, int code, const char *message);

    /* One rank has started to wait in a collective. The host uses it to find who is late. */
    void (*enter)(struct host *, uint32_t local, const struct collective *);
    /* It has its answer, whether or not a collect() was made. */
    void (*leave)(struct host *, uint32_t local, const struct collective *, bool timed_out);
    /* Every living local member has entered: contribute `data`, which may be NULL, and wait for the
     * rest.
     */
    void (*collect)(struct host *, const struct collective *, GBytes *data, outcome_fn *,
                    void *arg);
    /* Asks the protocol named `protocol` on the owner's node to serve() a key. */
    void (*fetch)(struct host *, const char *protocol, struct member owner, const char *key,
                  unsigned timeout, outcome_fn *, void *arg);

    /* Fails as a whole with STATUS_EXISTS if a key is taken. */
    void (*publish)(struct host *, uint32_t local, const struct name *, size_t count,
                    enum name_range, enum name_life, status_fn *, void *arg);
    /* Waits until `wait` of the keys exist, for at most `timeout` seconds unless that is 0. */
    void (*lookup)(struct host *, uint32_t local, char *const *keys, uint32_t wait,
                   unsigned timeout, names_fn *, void *arg);
    /* NULL keys: all that the rank has published. */
    void (*unpublish)(struct host *, uint32_t local, char *const *keys, status_fn *, void *arg);

    /* The host tells the user why a spawn has failed. */
    void (*spawn)(struct host *, uint32_t local, const struct spawn *, job_fn *, void *arg);
    /* Finds another running job of this user. */
    void (*describe)(struct host *, const char *job, job_fn *, void *arg);
};

struct protocol {
    const char *name;
    void *(*create)(struct host *, struct error *err);
    void (*destroy)(void *self);

    /* Appends the NAME=value strings, from g_malloc(), that a task needs. It is called before
     * start(). A leading '?' marks one that yields to a value that the user has set. */
    void (*environment)(void *self, uint32_t rank, GPtrArray *variables);
    /* The whole of struct step is now known. Nothing below is called before this. */
    void (*start)(void *self);

    /* Takes bytes from the task's socket, which it may modify. Returns how many it has used, 0 if
     * no message is complete, or -1 if the stream is beyond repair. NULL in a protocol that has
     * its own transport. */
    ssize_t (*feed)(void *self, uint32_t local, char *bytes, size_t length, struct error *err);
    /* Answers another node's fetch() of a local rank's data. */
    void (*serve)(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *,
                  void *arg);
    /* Gives what serve() must go on answering for a local rank, for any key, once this daemon is
     * gone, or STATUS_NOT_FOUND. Unless `all` is set, it leaves out data that a whole-step fence
     * has carried. May be NULL. */
    void (*bequeath)(void *self, uint32_t local, bool all, outcome_fn *, void *arg);
    /* A local rank's task has ended. If step.survive is set, stop counting it in collectives. */
    void (*ended)(void *self, uint32_t local);
    /* With step.survive only: a rank of this step, on any node, has failed. */
    void (*failed)(void *self, uint32_t rank);
};

#endif
