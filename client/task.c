/* Two processes of one rank would mix their requests on PMI_FD, and write the same page of the
 * rank's journal. So they take turns, by a lock on something of the server's that both can reach.
 */
#include "client/task.h"

#include "client/lib/handle.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int turn = -1;

static const char *variable(const char *name)
{
    return g_getenv(name) ? g_getenv(name) : "";
}

static int open_turn(void)
{
    int fd = (int)strtol(variable("PMI_FD"), nullptr, 10);
    struct stat about;

    if (fd > STDERR_FILENO && fstat(fd, &about) == 0 && S_ISSOCK(about.st_mode))
        return dup(fd);
    if (!*variable("PMIX_SERVER_TMPDIR"))
        return -1;
    g_autofree char *path =
        g_build_filename(variable("PMIX_SERVER_TMPDIR"), "wireup.lock", nullptr);
    return open(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600);
}

int task_enter(unsigned flags, wireup_t **w)
{
    /* Ranks can share the file, or an outer launcher's socket, so each locks a byte of its own. */
    g_autofree char *rank = g_strjoin(" ", variable("PMIX_NAMESPACE"), variable("PMI_RANK"),
                                      variable("WIREUP_RANK"), nullptr);
    off_t byte =
        (off_t)(g_str_hash(rank) >> 2) << 32 | (uint32_t)strtol(variable("PMIX_RANK"), nullptr, 10);

    if ((turn = open_turn()) >= 0)
        fcntl(turn, F_SETLKW, &(struct flock){.l_type = F_WRLCK, .l_start = byte, .l_len = 1});
    return handle_open(flags, true, w);
}

void task_leave(wireup_t *w)
{
    wireup_finalize(w);
    if (turn >= 0)
        close(turn);
}
