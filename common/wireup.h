/* libwireup: what a communication library or a parallel tool needs from any launcher. It tells a
 * process who it is, swaps keys and values with its peers, describes the job's layout, and starts
 * and connects jobs. See wireup(3).
 *
 * Every call may be made from any thread. A call that returns int, other than a plain query, gives
 * WIREUP_OK or a negative enum wireup_status, and then wireup_error() has the reason. Outputs are
 * set only on success. Arguments are copied unless the call says otherwise. */
#ifndef WIREUP_H
#define WIREUP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wireup wireup_t;
typedef struct wireup_map wireup_map_t;
typedef struct wireup_request wireup_request_t;

enum wireup_status {
    WIREUP_OK = 0,
    WIREUP_ERR_INVALID = -1,     /* a bad argument, or bad variables from the launcher */
    WIREUP_ERR_NOT_FOUND = -2,   /* no such key, name, port or parent */
    WIREUP_ERR_TYPE = -3,        /* the value has another type */
    WIREUP_ERR_NO_SERVER = -4,   /* there are other ranks, and no way to reach them */
    WIREUP_ERR_UNSUPPORTED = -5, /* the launcher does not offer this */
    WIREUP_ERR_EXISTS = -6,      /* the name is taken, or the jobs are connected already */
    WIREUP_ERR_TIMEOUT = -7,
    WIREUP_ERR_FAILED = -8 /* the server refused, or is gone */
};

enum {
    WIREUP_UNKNOWN = -1,   /* a number that the launcher does not tell */
    WIREUP_ALL_RANKS = -2, /* for wireup_remove() */
    WIREUP_FOREVER = -1,   /* as a time-out */
    WIREUP_KEY_MAX = 255,  /* bytes, without the NUL */
    WIREUP_VALUE_MAX = 64 * 1024 * 1024
};

/* Why this thread's last failed call failed. The text lasts until its next call. */
const char *wireup_error(void);

/* ---- Discovery ---- */

enum wireup_flag {
    /* Be rank 0 of a new job of one, whatever name a scheduler has given this process. A PMI or
     * PMIx server that expects the process still overrides this. */
    WIREUP_SEED = 1
};

/* Finds out who this process is, and contacts its server if it has one. A process has one handle:
 * further calls return it again and ignore `flags`, and each needs its own wireup_finalize(). */
int wireup_init(unsigned flags, wireup_t **w);

/* The last call waits for open fences, disconnects from all jobs, closes ports and frees everything
 * that was lent, even if it fails. Uncommitted values are dropped. NULL is allowed. */
int wireup_finalize(wireup_t *w);

/* A process's name. A NULL job means the caller's own. */
typedef struct {
    const char *job;
    int rank;
} wireup_proc_t;

/* The name of a rank in the caller's job. */
static inline wireup_proc_t wireup_peer(int rank)
{
    wireup_proc_t proc = {NULL, rank};

    return proc;
}

/* Strings from these last as long as the handle. */
wireup_proc_t wireup_self(const wireup_t *w);
const char *wireup_job(const wireup_t *w);
int wireup_rank(const wireup_t *w);
int wireup_first_rank(const wireup_t *w); /* the job's lowest: 0, unless a starter sets another */
int wireup_size(const wireup_t *w);

/* Each counts from 0, or is WIREUP_UNKNOWN. */
int wireup_local_rank(const wireup_t *w); /* my place among the job's ranks on this node */
int wireup_node(const wireup_t *w);       /* this node's place among the job's */
int wireup_app(const wireup_t *w);        /* my program's place among the job's */

enum wireup_part {
    WIREUP_DISCOVERY,
    WIREUP_DB,
    WIREUP_DYNAMIC
};

/* The name of the plugin that serves a part, such as "pmix". */
const char *wireup_plugin(const wireup_t *w, enum wireup_part part);

/* ---- Database ---- */

enum wireup_type {
    WIREUP_ANY, /* in a fetch: whatever is there */
    WIREUP_INT,
    WIREUP_UINT,
    WIREUP_FLOAT,
    WIREUP_STRING,
    WIREUP_BYTES
};

typedef struct {
    enum wireup_type type;
    size_t size; /* of bytes; in a fetched string, its length */
    union {
        int64_t i;
        uint64_t u;
        double f;
        const char *string;
        const void *bytes;
    } as;
} wireup_value_t;

typedef struct {
    const char *key;
    wireup_value_t value;
} wireup_pair_t;

/* These make a value. A string or bytes value only points to the caller's memory. */
wireup_value_t wireup_int(int64_t number);
wireup_value_t wireup_uint(uint64_t number);
wireup_value_t wireup_float(double number);
wireup_value_t wireup_string(const char *string);
wireup_value_t wireup_bytes(const void *bytes, size_t size);

/* Who can fetch a value. */
enum wireup_scope {
    WIREUP_GLOBAL,  /* every rank, in connected jobs too */
    WIREUP_NODE,    /* the job's ranks on this node */
    WIREUP_INTERNAL /* this process */
};

/* Sets a key, replacing any value that it had. The caller can fetch it at once; others can after a
 * commit and a fence. Under another process's name the scope is always WIREUP_INTERNAL, and the
 * value hides the one that the process has published. Keys that start "wireup." are reserved. */
int wireup_store(wireup_t *w, wireup_proc_t proc, const char *key, wireup_value_t value,
                 enum wireup_scope scope);

/* The same, but borrows a string or bytes until the key is replaced or removed. Others get the
 * bytes as they are at the next commit. */
int wireup_store_pointer(wireup_t *w, wireup_proc_t proc, const char *key, wireup_value_t value,
                         enum wireup_scope scope);

/* Hands the server every change to my shared keys since the last commit. It waits for no peer. If
 * it fails, the changes are still pending. */
int wireup_commit(wireup_t *w);

/* Waits until every rank of the job has called it. After that, fetches see all that those ranks
 * had committed. It does not commit. */
int wireup_fence(wireup_t *w);

/* A fence in two halves. Several may be open, and finish in order. Each request must be passed to
 * wireup_fence_end(), which waits for it and frees it, before the last wireup_finalize().
 * wireup_fence_ready() returns 1 if ending would not wait, else 0. */
int wireup_fence_begin(wireup_t *w, wireup_request_t **request);
int wireup_fence_ready(wireup_request_t *request);
int wireup_fence_end(wireup_request_t *request);

/* Copies a value, which must have the type `type`. Release the copy with wireup_value_free(). It
 * never waits for a key to appear. */
int wireup_fetch(wireup_t *w, wireup_proc_t proc, const char *key, enum wireup_type type,
                 wireup_value_t *value);
void wireup_value_free(wireup_value_t *value);

/* Lends a value. It lasts until this process ends a fence, connects or disconnects, or stores or
 * removes under that process's name. Bytes that the library holds are aligned for any number. */
int wireup_fetch_pointer(wireup_t *w, wireup_proc_t proc, const char *key, enum wireup_type type,
                         wireup_value_t *value);

/* Copies the pairs whose keys match a shell pattern, such as "btl.*", in order of key. NULL matches
 * all, and no match is no error. Release the copies with wireup_pairs_free(). */
int wireup_fetch_multiple(wireup_t *w, wireup_proc_t proc, const char *pattern,
                          wireup_pair_t **pairs, size_t *count);
void wireup_pairs_free(wireup_pair_t *pairs, size_t count);

/* Removes one key, or all if `key` is NULL, of one process, or of a whole job if its rank is
 * WIREUP_ALL_RANKS. An absent key is no error. My own keys are gone for others too after a commit
 * and a fence. Of another process only my internal values and cached copies go: what it has
 * published can be fetched again. */
int wireup_remove(wireup_t *w, wireup_proc_t proc, const char *key);

/* wireup_remove() for all keys of all processes of all jobs. */
int wireup_remove_all(wireup_t *w);

/* Records a row of statistics as one line of JSON: in the file that WIREUP_LOG names, else through
 * the PMIx server's log, else on stderr. */
int wireup_add_log(wireup_t *w, const char *table, const wireup_pair_t *values, size_t count);

/* ---- Map ---- */

/* Lends the job's map, which lasts as long as the handle. */
int wireup_map(wireup_t *w, const wireup_map_t **map);

/* A bad index, or a fact that the launcher does not tell, gives WIREUP_UNKNOWN or NULL. */
int wireup_map_node_count(const wireup_map_t *map);
int wireup_map_node_of(const wireup_map_t *map, int rank);
int wireup_map_app_of(const wireup_map_t *map, int rank);
int wireup_map_local_rank(const wireup_map_t *map, int rank);

/* One node's part of the map. */
const char *wireup_map_node_name(const wireup_map_t *map, int node);
int wireup_map_node_size(const wireup_map_t *map, int node);
int wireup_map_node_rank(const wireup_map_t *map, int node, int local_rank);

/* ---- Dynamic processes ----
 *
 * Strings that come back through a char ** are the caller's, to free(). Time-outs are in
 * milliseconds. */

/* Opens a port, at which other jobs can connect to this one. Its name is one printable word. */
int wireup_port_open(wireup_t *w, char **port);
int wireup_port_close(wireup_t *w, const char *port);

/* Reads the owner out of a port's name, ignoring white space around it. It needs no server. */
int wireup_port_parse(const char *port, char **job, int *rank);

/* Checks that there is a route to a port's owner: that the port is open, on a server that this job
 * can reach. If not, it gives WIREUP_ERR_NOT_FOUND. */
int wireup_port_route(wireup_t *w, const char *port);

/* A store of names that jobs share. Names have up to 63 bytes and values up to 255, printable and
 * without spaces, semicolons or backslashes. A lookup waits for the name until its time-out. */
int wireup_publish(wireup_t *w, const char *name, const char *value);
int wireup_lookup(wireup_t *w, const char *name, int timeout, char **value);
int wireup_unpublish(wireup_t *w, const char *name);

/* Joins two jobs: all ranks of one accept, and all ranks of the other connect. `port` and `timeout`
 * count only at rank `root`, and every rank gets the same result. Both calls commit and fence.
 * Afterwards each side can fetch the global keys that the other had stored before the call. `job`
 * and `size`, which may be NULL, describe the other side. */
int wireup_accept(wireup_t *w, const char *port, int root, int timeout, char **job, int *size);
int wireup_connect(wireup_t *w, const char *port, int root, int timeout, char **job, int *size);

/* Parts from a job, or from all at once if `job` is NULL, and forgets its keys. All ranks of both
 * sides call it, and it waits for them. */
int wireup_disconnect(wireup_t *w, const char *job);

typedef struct {
    const char *const *argv; /* ends with NULL; argv[0] is the program */
    int count;               /* of processes */
    const char *const *env;  /* more NAME=value strings, ending with NULL; may be NULL */
    const char *wdir;        /* may be NULL */
    const char *hosts;       /* a comma list; may be NULL */
} wireup_app_t;

/* Starts programs as one new job; one rank calls it. `port`, unless NULL, is passed on to the
 * children. `job`, unless NULL, gets the new job's name, or NULL under PMI-1, which withholds it.
 */
int wireup_spawn(wireup_t *w, const wireup_app_t *apps, size_t count, const char *port, char **job);

/* Names the process that spawned this job, and the port that it passed on, or NULL. Any output may
 * be NULL. In a job that was not spawned it gives WIREUP_ERR_NOT_FOUND. */
int wireup_parent(wireup_t *w, char **job, int *rank, char **port);

#ifdef __cplusplus
}
#endif

#endif
