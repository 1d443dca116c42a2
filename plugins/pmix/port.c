#include "plugins/pmix/port.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* libpmix 4 waits in select(), so its own descriptors must have low numbers. */
enum {
    LOW_DESCRIPTORS = 24,
    MANY_TASKS = 128
};

static struct {
    int spare[LOW_DESCRIPTORS], spare_count;
    int pipe[2];
    bool armed;
    int captured;
} trap = {.captured = -1};

int port_listen(unsigned tasks, unsigned *port)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -1;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    /* A client speaks first, so the daemon need wake only once for both. */
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){1}, sizeof(int));
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0) {
        close(fd);
        return -1;
    }
    *port = ntohs(address.sin_port);
    while (tasks > MANY_TASKS && trap.spare_count < LOW_DESCRIPTORS)
        trap.spare[trap.spare_count++] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return fd;
}

int port_peer_is_ours(int fd, struct error *err)
{
    static int diag = -1;
    struct sockaddr_in near = {}, far = {};
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 request;
    } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                  {AF_INET, IPPROTO_TCP, 0, 0, ~0U, {}}};
    struct {
        struct nlmsghdr header;
        union {
            struct inet_diag_msg socket;
            struct nlmsgerr failure;
        };
    } answer;

    if (getsockname(fd, (struct sockaddr *)&near, &(socklen_t){sizeof near}) < 0 ||
        getpeername(fd, (struct sockaddr *)&far, &(socklen_t){sizeof far}) < 0)
        return 0;
    question.request.id = (struct inet_diag_sockid){far.sin_port,
                                                    near.sin_port,
                                                    {far.sin_addr.s_addr},
                                                    {near.sin_addr.s_addr},
                                                    0,
                                                    {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
    if (diag < 0)
        diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diag < 0 || send(diag, &question, sizeof question, 0) < 0 ||
        recv(diag, &answer, sizeof answer, 0) <
            (ssize_t)(sizeof answer.header + sizeof answer.failure))
        return errorf(err, "cannot ask the kernel who has connected to the PMIx port: %s",
                      strerror(errno));
    /* In any other state the kernel may describe a listener, or no longer know the owner. */
    return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           answer.socket.idiag_state == TCP_ESTABLISHED && answer.socket.idiag_uid == getuid();
}

int port_capture(void)
{
    if (pipe2(trap.pipe, O_CLOEXEC) < 0)
        return -1;
    while (trap.spare_count)
        close(trap.spare[--trap.spare_count]);
    trap.armed = true;
    return 0;
}

void port_hand_over(int fd)
{
    if (write(trap.pipe[1], &fd, sizeof fd) != sizeof fd)
        close(fd);
}

int listen(int fd, int backlog) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    if (!trap.armed)
        return ((int (*)(int, int))dlsym(RTLD_NEXT, "listen"))(fd, backlog);
    trap.armed = false;
    trap.captured = fd;
    return dup3(trap.pipe[0], fd, O_CLOEXEC) < 0 ? -1 : 0;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int accept(int fd, __SOCKADDR_ARG address, socklen_t *restrict length)
{
    int handed;

    if (fd != trap.captured)
        return accept4(fd, address, length, 0);
    return read(fd, &handed, sizeof handed) == sizeof handed ? handed : -1;
}
