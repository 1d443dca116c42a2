#include "server/broker/broker.h"

#include "common/base/daemon.h"
#include "common/base/net.h"
#include "common/launcher.h"
#include "server/contact.h"
#include "server/greeting.h"
#include "server/roles.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A job's own broker outlives the launcher that started it, whose output somebody may be reading.
 */
int broker_main(struct event_base *loop)
{
    static struct broker *broker;
    const char *step = handoff_get(HANDOFF_STEP);
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

    if (dup2(nowhere, STDOUT_FILENO) < 0 || dup2(nowhere, STDERR_FILENO) < 0 || chdir("/") < 0)
        return 1;
    signal(SIGTERM, SIG_DFL);
    broker = broker_create(loop, DAEMON_FIRST_FD, nullptr, launcher_job_of(step));
    return event_base_dispatch(broker->loop);
}

/* The name first, then each address, for hosts on which the name does not resolve. */
static char **own_addresses(void)
{
    GPtrArray *hosts = g_ptr_array_new();
    struct ifaddrs *interfaces = nullptr;
    char address[NI_MAXHOST];

    g_ptr_array_add(hosts, g_strdup(g_get_host_name()));
    getifaddrs(&interfaces);
    for (const struct ifaddrs *at = interfaces; at; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_flags & IFF_UP && !(at->ifa_flags & IFF_LOOPBACK) &&
            getnameinfo(at->ifa_addr, sizeof(struct sockaddr_in6), address, sizeof address, nullptr,
                        0, NI_NUMERICHOST) == 0 &&
            !strchr(address, '%'))
            g_ptr_array_add(hosts, g_strdup(address));
    freeifaddrs(interfaces);
    g_ptr_array_add(hosts, g_strdup("localhost"));
    g_ptr_array_add(hosts, nullptr);
    return (char **)g_ptr_array_free(hosts, FALSE);
}

static void on_signal(evutil_socket_t, short, void *loop)
{
    event_base_loopbreak(loop);
}

int serve_main(struct event_base *loop)
{
    static struct broker *broker;
    static struct contact contact, found;
    const char *path = handoff_setting(SETTING_SERVER);
    struct error err;

    contact = (struct contact){own_addresses(), 0, secret_create()};
    evsignal_add(evsignal_new(loop, SIGINT, on_signal, loop), nullptr);
    evsignal_add(evsignal_new(loop, SIGTERM, on_signal, loop), nullptr);
    int fd = net_listen(handoff_setting(SETTING_PORTS), &contact.port, &err);
    if (fd < 0 || contact_write(path, &contact, &err) < 0) {
        say("%s", err.text);
        return 1;
    }
    say("serving on %s port %u; give your jobs --wireup-server=%s", contact.hosts[0], contact.port,
        path);
    broker = broker_create(loop, fd, contact.secret, nullptr);
    event_base_dispatch(broker->loop);
    /* A later server may have taken the file over. */
    if (contact_read(path, &found, nullptr) == 0 && strcmp(found.secret, contact.secret) == 0)
        unlink(path);
    return 0;
}
