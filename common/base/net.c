#include "common/base/net.h"

#include "common/base/settings.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
};

/* Returns the socket, or -1 with errno set. */
static int listen_on(int family, unsigned *port)
{
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    union address address;
    socklen_t length = family == AF_INET6 ? sizeof address.six : sizeof address.four;

    if (fd < 0)
        return -1;
    memset(&address, 0, sizeof address);
    address.any.sa_family = family;
    address.four.sin_port = htons(*port); /* the port is at the same place in both families */
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, &address.any, length) < 0 || listen(fd, 65535) < 0 ||
        getsockname(fd, &address.any, &length) < 0) {
        int saved = errno;
        close(fd);
        errno = saved;
        return -1;
    }
    *port = ntohs(address.four.sin_port);
    return fd;
}

int net_listen(const char *ports, unsigned *port, struct error *err)
{
    unsigned low, high;

    if (!setting_ports(ports, &low, &high))
        low = high = 0;
    /* Daemons that start together begin their search at different places. */
    unsigned count = high - low + 1, first = (unsigned)getpid() * 7919U % count;
    for (unsigned i = 0; i < count; i++) {
        *port = low + (first + i) % count;
        int fd = listen_on(AF_INET6, port);
        if (fd < 0 && errno == EAFNOSUPPORT)
            fd = listen_on(AF_INET, port);
        if (fd >= 0)
            return fd;
        if (errno != EADDRINUSE)
            break;
    }
    *port = 0;
    return errorf(err, "cannot listen on any port%s%s: %s", low ? " in " : "", ports,
                  strerror(errno));
}

int net_dial(const char *host, const char *port, struct error *err)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV}, *found;
    int fd = -1, code = getaddrinfo(host, port, &hints, &found);

    if (code != 0)
        return errorf(err, "%s", gai_strerror(code));
    for (const struct addrinfo *at = found; at && fd < 0; at = at->ai_next) {
        fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (fd >= 0 && (connect(fd, at->ai_addr, at->ai_addrlen) == 0 || errno == EINPROGRESS))
            break;
        errorf(err, "%s", strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

int net_wait(int fd, short events, int milliseconds)
{
    /* Counting slices, not reading a clock, leaves out the time for which a job is suspended. */
    enum {
        SLICE = 500
    };
    struct pollfd watched = {.fd = fd, .events = events};

    do {
        int ready = poll(&watched, 1, milliseconds < SLICE ? milliseconds : SLICE);
        if (ready > 0)
            return watched.revents;
        if (ready < 0 && errno != EINTR)
            return POLLERR;
        milliseconds -= ready == 0 ? SLICE : 1;
    } while (milliseconds > 0);
    return 0;
}

ssize_t net_send(int fd, const void *bytes, size_t length, int passed, int flags)
{
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    struct iovec part = {(void *)bytes, length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};

    if (passed < 0)
        return TEMP_FAILURE_RETRY(send(fd, bytes, length, flags | MSG_NOSIGNAL));
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    struct cmsghdr *item = CMSG_FIRSTHDR(&message);
    item->cmsg_level = SOL_SOCKET;
    item->cmsg_type = SCM_RIGHTS;
    item->cmsg_len = CMSG_LEN(sizeof(int));
    memcpy(CMSG_DATA(item), &passed, sizeof passed);
    return TEMP_FAILURE_RETRY(sendmsg(fd, &message, flags | MSG_NOSIGNAL));
}

ssize_t net_receive(int fd, void *bytes, size_t length, int *passed, pid_t *sender, int flags)
{
    enum {
        CREDENTIALS = CMSG_SPACE(sizeof(struct ucred))
    };
    alignas(struct cmsghdr) char control[CREDENTIALS + CMSG_LEN(sizeof(int))];
    struct iovec part = {bytes, length};
    /* With no room for descriptors, the kernel discards any that a sender has attached. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen =
                                 (sender ? CREDENTIALS : 0) + (passed ? CMSG_LEN(sizeof(int)) : 0)};
    ssize_t got = recvmsg(fd, &message, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

    if (passed)
        *passed = -1;
    for (struct cmsghdr *item = got > 0 ? CMSG_FIRSTHDR(&message) : nullptr; item;
         item = CMSG_NXTHDR(&message, item)) {
        if (passed && item->cmsg_type == SCM_RIGHTS)
            memcpy(passed, CMSG_DATA(item), sizeof *passed);
        if (sender && item->cmsg_type == SCM_CREDENTIALS)
            memcpy(sender, CMSG_DATA(item) + offsetof(struct ucred, pid), sizeof *sender);
    }
    return got;
}

int net_pidfd([[maybe_unused]] pid_t pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, pid, 0);
#else
    errno = ENOSYS;
    return -1;
#endif
}
