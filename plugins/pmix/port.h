/* The loopback port for PMIx clients.
 *
 * libpmix believes the uid that a client claims, one silent connection stops its thread, and it
 * ignores the host's `listener` upcall. So the port is wireup's, and libpmix has none: wireupd
 * defines listen() and accept(), and swaps the socket that libpmix would listen on for a pipe from
 * which it "accepts" what it is handed. */
#ifndef WIREUP_PMIX_PORT_H
#define WIREUP_PMIX_PORT_H

#include "common/base/error.h"

/* Returns a socket that listens on 127.0.0.1, or -1 with errno set. */
int port_listen(unsigned tasks, unsigned *port);

/* Asks the kernel who owns the other end of a loopback connection. Returns 1 if this user does, 0
 * if not, or -1 if the kernel cannot be asked. */
int port_peer_is_ours(int fd, struct error *err);

/* Takes the next socket on which this process calls listen(). Returns -1 with errno set. */
int port_capture(void);
void port_hand_over(int fd);

#endif
