/* least RANKS CLIENT [ARGUMENT...], once on each node
 *
 * The floor of a PMI round: the least that a server with a process on each node can do. It starts
 * the node's ranks and answers each request with one read and one write. In a fence one message
 * goes from each node to the first and one comes back, and the node keeps what it brings in a
 * hash table. It checks nothing, and serves only the benchmark's clients with their default cards.
 */
#include <err.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST = 256, /* nodes, and ranks on each */
    CARD = 256,
    KEY = 16,
    SLOT = KEY + CARD + 1,
    INDEX = 1 << 14, /* it never grows */
    BATCH = 16
};

static struct task {
    int fd, reads;
    size_t unread;
    const char *release; /* the answer to its fence */
} tasks[MOST];
static int node, nodes, each, links[MOST], fenced, finished;
static char own[MOST][SLOT];
static const char *table[INDEX];
static int kept;

static void require(bool holds, const char *what)
{
    if (!holds)
        err(1, "%s", what);
}

static int number(const char *text)
{
    require(text, "finding a number");
    return (int)strtol(text, nullptr, 10);
}

static void send_all(int fd, const void *bytes, size_t length)
{
    require(send(fd, bytes, length, 0) == (ssize_t)length, "send");
}

static void receive_all(int fd, void *bytes, size_t length)
{
    require(recv(fd, bytes, length, MSG_WAITALL) == (ssize_t)length, "recv");
}

static int open_socket(void)
{
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    require(fd >= 0, "socket");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    return fd;
}

static void link_nodes(void)
{
    struct addrinfo *first;

    require(getaddrinfo("n1", "29999", &(struct addrinfo){.ai_family = AF_INET}, &first) == 0,
            "finding n1");
    int fd = open_socket();
    if (node == 0) {
        require(bind(fd, first->ai_addr, first->ai_addrlen) == 0 && listen(fd, MOST) == 0, "bind");
        for (int i = 1, other; i < nodes; i++) {
            int link = accept4(fd, nullptr, nullptr, SOCK_CLOEXEC);

            receive_all(link, &other, sizeof other);
            links[other] = link;
        }
    } else {
        for (; connect(fd, first->ai_addr, first->ai_addrlen) < 0; fd = open_socket()) {
            close(fd);
            usleep(10000);
        }
        send_all(links[0] = fd, &node, sizeof node);
    }
    freeaddrinfo(first);
}

static void set_number(const char *name, int value)
{
    char text[16];

    snprintf(text, sizeof text, "%d", value);
    setenv(name, text, 1);
}

static void start_task(int loop, int local, char **argv)
{
    int pair[2];

    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0, "socketpair");
    if (fork() == 0) {
        set_number("PMI_FD", dup(pair[1]));
        set_number("PMI_RANK", node * each + local);
        set_number("PMI_SIZE", nodes * each);
        execv(*argv, argv);
        err(1, "%s", *argv);
    }
    close(pair[1]);
    tasks[local].fd = pair[0];
    setsockopt(pair[0], SOL_SOCKET, SO_PEEK_OFF, &(int){0}, sizeof(int));
    epoll_ctl(loop, EPOLL_CTL_ADD, pair[0],
              &(struct epoll_event){EPOLLIN | EPOLLET, {.fd = local}});
}

/* A PMI-2 message ends in a semicolon, and goes after its length. */
static void reply(const struct task *task, const char *text)
{
    char framed[SLOT + 128];
    int length = (int)strlen(text);

    if (text[length - 1] == ';')
        send_all(task->fd, framed, snprintf(framed, sizeof framed, "%-6d%s", length, text));
    else
        send_all(task->fd, text, length);
}

static const char **find(const char *key, size_t length)
{
    unsigned sum = 0;

    for (size_t i = 0; i < length; i++)
        sum = (sum + key[i]) * 0x9e3779b1U;
    for (sum = (sum >> 16) % INDEX;
         table[sum] && (memcmp(table[sum], key, length) != 0 || table[sum][length]);)
        sum = (sum + 1) % INDEX;
    return &table[sum];
}

static void fence(void)
{
    size_t share = (size_t)each * SLOT;
    char *all = malloc(share * nodes);

    require(all && (kept += nodes * each) < INDEX, "keeping the cards");
    if (node == 0) {
        memcpy(all, own, share);
        for (int i = 1; i < nodes; i++)
            receive_all(links[i], all + i * share, share);
        for (int i = 1; i < nodes; i++)
            send_all(links[i], all, share * nodes);
    } else {
        send_all(links[0], own, share);
        receive_all(links[0], all, share * nodes);
    }
    for (const char *at = all; at < all + share * nodes; at += SLOT)
        *find(at, strlen(at)) = at;
    for (; fenced; fenced--)
        reply(&tasks[each - fenced], tasks[each - fenced].release);
}

static void answer(int local, const char *request)
{
    static const char *const canned[][2] = {
        {"init pmi_version=1", "cmd=response_to_init rc=0\n"},
        {"init pmi_version=2", "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n"},
        {"get_maxes", "cmd=maxes\n"},
        {"get_my_kvsname", "cmd=my_kvsname kvsname=job\n"},
        {"finalize\n", "cmd=finalize_ack\n"},
        {"finalize;", "cmd=finalize-response;rc=0;"},
    };
    struct task *task = &tasks[local];
    bool framed = *request != 'c';
    const char *command = request + (framed ? 6 : 0) + strlen("cmd=");
    const char *verb = command + (framed ? strlen("kvs-") : 0), *key = strstr(verb, "key=card-");
    char text[SLOT + 64];

    size_t length = key ? strcspn(key += strlen("key="), " ;\n") : 0;
    if (key && *verb == 'p') {
        memset(mempcpy(own[local], key, length), 0, 1);
        memcpy(own[local] + KEY, strstr(key, "value=") + strlen("value="), CARD);
        reply(task, framed ? "cmd=kvs-put-response;rc=0;" : "cmd=put_result rc=0\n");
    } else if (key) {
        const char *entry = *find(key, length);

        require(entry, "finding a key");
        snprintf(text, sizeof text,
                 framed ? "cmd=kvs-get-response;rc=0;found=TRUE;value=%s;"
                        : "cmd=get_result rc=0 value=%s\n",
                 entry + KEY);
        reply(task, text);
    } else if (strncmp(verb, framed ? "fence" : "barri", 5) == 0) {
        task->release = framed ? "cmd=kvs-fence-response;rc=0;" : "cmd=barrier_out\n";
        if (++fenced == each)
            fence();
    } else if (strstr(command, "fullinit")) {
        snprintf(text, sizeof text,
                 "cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=%d;size=%d;"
                 "appnum=0;debugged=FALSE;pmiverbose=FALSE;",
                 node * each + local, nodes * each);
        reply(task, text);
    } else {
        for (size_t i = 0; i < sizeof canned / sizeof *canned; i++)
            if (strstr(command, canned[i][0]))
                reply(task, canned[i][1]);
        finished += *command == 'f';
    }
}

/* As in common/stream.c, requests are taken out of the socket in batches. */
static void serve(int local)
{
    static char request[BATCH * 2 * SLOT];
    struct task *task = &tasks[local];
    ssize_t got = recv(task->fd, request, sizeof request - 1, MSG_PEEK | MSG_DONTWAIT);

    if (got <= 0)
        return;
    request[got] = '\0';
    answer(local, request);
    task->unread += got;
    if (++task->reads % BATCH == 0) {
        receive_all(task->fd, request, task->unread);
        task->unread = 0;
    }
}

int main(int argc, char **argv)
{
    struct epoll_event events[MOST];
    int loop = epoll_create1(EPOLL_CLOEXEC), status, failures = 0;

    node = number(getenv("SLURM_PROCID"));
    nodes = number(getenv("SLURM_NTASKS"));
    if (argc < 3 || (each = number(argv[1])) < 1 || each > MOST || nodes < 1 || nodes > MOST)
        errx(2, "usage: least RANKS CLIENT [ARGUMENT...], for up to %d nodes and ranks", MOST);
    link_nodes();
    for (int local = 0; local < each; local++)
        start_task(loop, local, argv + 2);
    while (finished < each)
        for (int i = 0, count = epoll_wait(loop, events, MOST, -1); i < count; i++)
            serve(events[i].data.fd);
    while (wait(&status) > 0)
        failures += status != 0;
    return failures != 0;
}
