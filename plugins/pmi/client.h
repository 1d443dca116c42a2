/* A PMI-1 and PMI-2 client on the socket in PMI_FD, for any server. It needs libc alone.
 *
 * Under wireup, gets of the job's own keys read the node's shared memory. Any thread may make any
 * call but pmi_client_close(). Requests go to the server one at a time, so while one thread waits
 * in a fence, the calls of others wait too, unless shared memory answers them.
 *
 * Calls that return int give -1 and fill in `err`, which may be NULL, if they fail. */
#ifndef WIREUP_PMI_CLIENT_H
#define WIREUP_PMI_CLIENT_H

#include "common/base/error.h"
#include "plugins/pmi/sizes.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

constexpr int PMI_ABSENT = -2; /* from the calls that read a value: there is none */

struct pmi_client;

struct pmi_info {
    char job[256]; /* also the name of its key-value space */
    int rank, size;
    int appnum; /* -1 if the server does not know */
    bool spawned;
    char parent[256];          /* the job that spawned this one; empty if the server does not say */
    int version;               /* of PMI: 1 or 2. Under wireup, PMI-2's calls work with either. */
    bool wireup;               /* the server is wireup */
    size_t key_max, value_max; /* the longest that a put may have, not counting the NUL */
};

/* Initialises with PMI `version`, 1 or 2. Every server has PMI-1; Slurm's wants the same version
 * from all tasks of a node. Fails if PMI_FD is unset or is not a socket. */
struct pmi_client *pmi_client_open(int version, struct error *err);
/* A job of one rank with no server, whose keys and attributes stay in this process. */
struct pmi_client *pmi_client_open_alone(struct error *err);
/* Finalizes, and frees the client even if that fails. The socket stays open for another init. */
int pmi_client_close(struct pmi_client *client, struct error *err);
const struct pmi_info *pmi_client_info(const struct pmi_client *client);

/* Only wireup takes every string. For other servers, text that they would damage is refused here:
 * an empty string, a newline, a space or backslash in PMI-1, and a semicolon in PMI-2. */
int pmi_client_put(struct pmi_client *client, const char *key, const char *value,
                   struct error *err);

/* A barrier after which all ranks' puts can be read. */
int pmi_client_fence(struct pmi_client *client, struct error *err);

/* These copy a value as snprintf() does: they return its whole length, and store at most `size`
 * bytes, the NUL included. Otherwise they return PMI_ABSENT or -1. */

/* `job` is NULL for this job. `source` is the rank that put the key, or -1 if that is not known. */
ssize_t pmi_client_get(struct pmi_client *client, const char *job, int source, const char *key,
                       char *value, size_t size, struct error *err);
/* Such as "PMI_process_mapping". */
ssize_t pmi_client_get_job_attribute(struct pmi_client *client, const char *key, char *value,
                                     size_t size, struct error *err);
/* PMI-2 only. */
ssize_t pmi_client_get_node_attribute(struct pmi_client *client, const char *key, bool wait,
                                      char *value, size_t size, struct error *err);
/* PMI_ABSENT stands for any refusal, since servers do not tell one from another. */
ssize_t pmi_client_lookup(struct pmi_client *client, const char *name, char *port, size_t size,
                          struct error *err);

/* Steps through the keys that this node has; start with *position at 0. Returns 1, or 0 after the
 * last. `key` has room for PMI_KEY_MAX + 1 bytes. Only under wireup, or alone. */
int pmi_client_next_key(struct pmi_client *client, uint64_t *position, char *key,
                        struct error *err);

/* PMI-2 only. */
int pmi_client_put_node_attribute(struct pmi_client *client, const char *key, const char *value,
                                  struct error *err);
/* Returns the number of ranks on this node, and stores the first `capacity` of them, in order. */
int pmi_client_local_ranks(struct pmi_client *client, int *ranks, int capacity, struct error *err);
/* Stores the number of task slots, or -1 if the server sets no limit. */
int pmi_client_universe(struct pmi_client *client, int *size, struct error *err);

/* PMI-2 only. Returns this rank's position in the ring, and stores its neighbours' values. */
int pmi_client_ring(struct pmi_client *client, const char *value, char *left, char *right,
                    size_t size, struct error *err);

int pmi_client_publish(struct pmi_client *client, const char *name, const char *port,
                       struct error *err);
int pmi_client_unpublish(struct pmi_client *client, const char *name, struct error *err);

struct pmi_pair {
    const char *key, *value;
};

struct pmi_program {
    const char *command;
    const char *const *arguments; /* after the command */
    int argument_count;
    int processes;
    const struct pmi_pair *info; /* such as wdir, host and path */
    int info_count;
};

/* The children find `preput` among their keys. Their job's name goes to `job`, which is left empty
 * if the server does not say. */
int pmi_client_spawn(struct pmi_client *client, const struct pmi_program *programs, int count,
                     const struct pmi_pair *preput, int preput_count, char *job, size_t size,
                     struct error *err);
/* Only under wireup. */
int pmi_client_connect(struct pmi_client *client, const char *job, struct error *err);
int pmi_client_disconnect(struct pmi_client *client, const char *job, struct error *err);

/* Asks the server to end the job, also while another thread waits for it. The caller then exits. */
void pmi_client_abort(struct pmi_client *client, int code, const char *message);

#endif
