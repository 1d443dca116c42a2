/* What /proc tells of this process's ancestors. It shows which of two launchers is the inner one.
 * Where /proc hides a process, the answer is "none". */
#ifndef WIREUP_LIB_LINEAGE_H
#define WIREUP_LIB_LINEAGE_H

#include <sys/types.h>

/* Returns 0 if there is none. */
pid_t lineage_parent(pid_t pid);

/* Whether `pid` is this process or one of its ancestors. */
bool lineage_includes(pid_t pid);

/* How many generations in a row, from the parent up, were started with this NAME=value. */
unsigned lineage_age(const char *name, const char *value);

#endif
