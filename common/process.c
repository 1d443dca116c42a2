#include "common/process.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

int process_exit_code(int status)
{
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

char *process_describe_end(int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status),
                               strsignal(WTERMSIG(status)));
    return g_strdup_printf("exited with status %d", WEXITSTATUS(status));
}

GArray *process_children(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, nullptr);
    GArray *children = threads ? g_array_new(FALSE, FALSE, sizeof(pid_t)) : nullptr;

    for (const char *thread; threads && (thread = g_dir_read_name(threads));) {
        g_autofree char *file = g_build_filename(path, thread, "children", nullptr),
                        *list = nullptr;
        char *at = g_file_get_contents(file, &list, nullptr, nullptr) ? list : nullptr;

        for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}

bool process_signal_children(pid_t pid, int signal)
{
    g_autoptr(GArray) children = process_children(pid);
    bool any = false;

    for (guint i = 0; children && i < children->len; i++)
        any |= kill(g_array_index(children, pid_t, i), signal) == 0;
    return any;
}

void process_raise_file_limit(void)
{
    struct rlimit files;

    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
