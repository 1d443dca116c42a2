/* How one user's processes on one host find each other: abstract sockets named
 * wireup.UID.KIND.NAME, which leave no file behind.
 *
 * Anybody can take such a name or connect to it, so both ends check the other's uid. If a stranger
 * holds a name, its owner adds a random ending, and is found in the kernel's list of sockets. */
#ifndef WIREUP_RENDEZVOUS_H
#define WIREUP_RENDEZVOUS_H

/* A step's sockets are named by its JOB.STEP, and a broker's by its JOB. */
#define RENDEZVOUS_COORDINATOR "coordinator"
#define RENDEZVOUS_NODE "node"
#define RENDEZVOUS_BROKER "broker"

/* Returns a listening socket, or -1 if this user already listens under the name. */
int rendezvous_listen(const char *kind, const char *name);

/* Returns a non-blocking connection to this user's socket, or -1. */
int rendezvous_connect(const char *kind, const char *name);

/* Returns the names of this kind that start with `prefix`; free them with g_strfreev(). */
char **rendezvous_list(const char *kind, const char *prefix);

bool rendezvous_is_ours(int fd);

#endif
