/* A step's files on one node: a private directory, made on first use, and whatever its ranks have
 * asked to have removed.
 *
 * The daemon holds a lock on the directory, and lists the ranks' requests in it. So when a daemon
 * is killed, the same user's next step on the node can finish its work. */
#ifndef WIREUP_FILES_H
#define WIREUP_FILES_H

#include "common/protocol.h"

struct files;

/* `preferred` is tried before /dev/shm and /tmp, unless it is empty. */
struct files *files_create(const char *preferred);

/* Removes them all. */
void files_destroy(struct files *files);

const char *files_directory(struct files *files, struct error *err);

/* Paths that are not absolute are ignored. */
void files_register(struct files *files, const struct cleanup *cleanup);

/* Removes what this user's dead daemons have left. */
void files_sweep(const struct files *files);

#endif
