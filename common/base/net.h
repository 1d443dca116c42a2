/* The few socket and process calls that the plugins and the daemons share. Every descriptor that
 * these return is close-on-exec. */
#ifndef WIREUP_NET_H
#define WIREUP_NET_H

#include "common/base/error.h"

#include <sys/types.h>

enum {
    NET_CONNECT_SECONDS = 10
};

/* Listens on all addresses, IPv4 and IPv6, on a port within `ports` ("LOW-HIGH", or "" for any).
 * Returns a non-blocking socket or -1. */
int net_listen(const char *ports, unsigned *port, struct error *err);

/* Starts to connect, and returns a non-blocking socket or -1. */
int net_dial(const char *host, const char *port, struct error *err);

/* Waits for poll() events, whatever signals arrive. Returns those that happened; 0 on time-out. */
int net_wait(int fd, short events, int milliseconds);

/* send() and recv() for local sockets. `passed` is a descriptor or -1; `sender` is set only if the
 * socket has SO_PASSCRED. Either pointer may be NULL. */
ssize_t net_send(int fd, const void *bytes, size_t length, int passed, int flags);
ssize_t net_receive(int fd, void *bytes, size_t length, int *passed, pid_t *sender, int flags);

/* Returns a descriptor that is readable once the process has ended, or -1. */
int net_pidfd(pid_t pid);

#endif
