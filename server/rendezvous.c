#include "server/rendezvous.h"

#include <glib.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

constexpr char ENDING = '~';

static char *full_name(const char *kind, const char *name)
{
    return g_strdup_printf("wireup.%u.%s.%s", getuid(), kind, name);
}

static int open_socket(const char *name, bool listening)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t used = g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    socklen_t length = MIN(offsetof(struct sockaddr_un, sun_path) + 1 + used, sizeof address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (listening ? bind(fd, (struct sockaddr *)&address, length) == 0 && listen(fd, SOMAXCONN) == 0
                  : connect(fd, (struct sockaddr *)&address, length) == 0 && rendezvous_is_ours(fd))
        return fd;
    close(fd);
    return -1;
}

bool rendezvous_is_ours(int fd)
{
    struct ucred peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == getuid();
}

/* Returns the set of abstract names that start with `prefix`. */
static GHashTable *scan(const char *prefix)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autofree char *listed = g_strconcat(" @", prefix, nullptr), *table = nullptr;

    g_file_get_contents("/proc/net/unix", &table, nullptr, nullptr);
    for (const char *at = table; at && (at = strstr(at, listed));) {
        at += strlen(" @");
        g_hash_table_add(names, g_strndup(at, strcspn(at, "\n")));
    }
    return names;
}

int rendezvous_connect(const char *kind, const char *name)
{
    g_autofree char *full = full_name(kind, name), *prefix = g_strdup_printf("%s%c", full, ENDING);
    int fd = open_socket(full, false);
    GHashTableIter others;
    void *other;

    if (fd >= 0)
        return fd;
    g_autoptr(GHashTable) names = scan(prefix);
    g_hash_table_iter_init(&others, names);
    while (fd < 0 && g_hash_table_iter_next(&others, &other, nullptr))
        fd = open_socket(other, false);
    return fd;
}

int rendezvous_listen(const char *kind, const char *name)
{
    g_autofree char *full = full_name(kind, name);
    int fd = open_socket(full, true);

    if (fd >= 0)
        return fd;
    /* Its holder, if it is ours, may be between bind() and listen(). */
    g_usleep(20000);
    if ((fd = rendezvous_connect(kind, name)) >= 0) {
        close(fd);
        return -1;
    }
    g_autofree char *other =
        g_strdup_printf("%s%c%08x%08x", full, ENDING, g_random_int(), g_random_int());
    return open_socket(other, true);
}

char **rendezvous_list(const char *kind, const char *prefix)
{
    g_autofree char *start = full_name(kind, prefix);
    g_autoptr(GHashTable) found = scan(start), names = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter sockets;
    void *name;

    g_hash_table_iter_init(&sockets, found);
    while (g_hash_table_iter_next(&sockets, &name, nullptr)) {
        *strchrnul(name, ENDING) = '\0';
        g_hash_table_add(names, (char *)name + strlen(start) - strlen(prefix));
    }
    g_autofree char **borrowed = (char **)g_hash_table_get_keys_as_array(names, nullptr);
    return g_strdupv(borrowed);
}
