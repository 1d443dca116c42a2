/* A client that speaks the PMI-1 wire protocol as MPICH does, and can send any line or frame. */
#include "script.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int server = -1;
static char space[VALUE_SIZE], reply[4096];

static int receive_line(void)
{
    /* Byte by byte, so that nothing is taken from a later program that shares the socket. */
    for (size_t i = 0; i < sizeof reply && read(server, reply + i, 1) == 1; i++) {
        if (reply[i] == '\n') {
            reply[i] = '\0';
            return 0;
        }
    }
    return -1;
}

static int field(const char *name, char value[VALUE_SIZE])
{
    char label[32];
    int length = snprintf(label, sizeof label, " %s=", name);
    const char *at = strstr(reply, label);
    if (!at)
        return -1;
    snprintf(value, VALUE_SIZE, "%.*s", (int)strcspn(at + length, " "), at + length);
    return 0;
}

/* Sends a request, and succeeds if the reply is the expected command and reports no error. */
[[gnu::format(printf, 2, 3)]]
static int call(const char *expected, const char *format, ...)
{
    char rc[VALUE_SIZE];
    va_list args;
    va_start(args, format);
    int sent = vdprintf(server, format, args);
    va_end(args);
    if (sent < 0 || receive_line() || strncmp(reply + 4, expected, strlen(expected)) != 0)
        return -1;
    return field("rc", rc) == 0 ? number(rc) : 0;
}

static int show(const char *label, const char *name)
{
    char value[VALUE_SIZE];
    if (field(name, value))
        return -1;
    say("%s=%s", label, value);
    return 0;
}

static int open_socket(char **)
{
    const char *fd = getenv("PMI_FD"), *id = getenv("PMI_RANK"), *tasks = getenv("PMI_SIZE");
    if (!fd || !id || !tasks)
        return -1;
    signal(SIGPIPE, SIG_IGN);
    server = number(fd);
    rank = number(id);
    size = number(tasks);
    return 0;
}

static int init(char **arg)
{
    return open_socket(arg) ||
           call("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n") ||
           call("maxes", "cmd=get_maxes\n") || call("my_kvsname", "cmd=get_my_kvsname\n") ||
           field("kvsname", space);
}

static int finalize(char **)
{
    return call("finalize_ack", "cmd=finalize\n");
}

static int put(char **arg)
{
    return call("put_result", "cmd=put kvsname=%s key=%s value=%s\n", space, arg[0], arg[1]);
}

static int fence(char **)
{
    return call("barrier_out", "cmd=barrier_in\n");
}

static int fence_of(char **arg)
{
    return call("barrier_out", "cmd=barrier_in group=%s\n", arg[0]) || show("tag", "tag");
}

static int fetch(const char *key, const char *, char value[VALUE_SIZE])
{
    return call("get_result", "cmd=get kvsname=%s key=%s\n", space, key) || field("value", value);
}

static const struct store store = {put, fence, fetch};

static int get(char **arg)
{
    return store_get(&store, arg);
}

static int exchange(char **arg)
{
    return store_exchange(&store, arg);
}

static int attr(char **arg)
{
    return get((char *[]){arg[0], ""});
}

static int appnum(char **)
{
    return call("appnum", "cmd=get_appnum\n") || show("appnum", "appnum");
}

static int universe(char **)
{
    return call("universe_size", "cmd=get_universe_size\n") || show("universe", "size");
}

static int abort_job(char **arg)
{
    dprintf(server, "cmd=abort exitcode=%s\n", arg[0]);
    receive_line(); /* As the old client does: there is no reply. */
    return 0;
}

static int publish(char **arg)
{
    return call("publish_result", "cmd=publish_name service=%s port=%s\n", arg[0], arg[1]);
}

static int lookup(char **arg)
{
    return call("lookup_result", "cmd=lookup_name service=%s\n", arg[0]) || show(arg[0], "port");
}

static int unpublish(char **arg)
{
    return call("unpublish_result", "cmd=unpublish_name service=%s\n", arg[0]);
}

static int spawn(char **arg)
{
    char *word[MAX_WORDS];
    int count = split_words(arg[1], word);
    dprintf(server, "mcmd=spawn\nnprocs=%s\nexecname=%s\ntotspawns=1\nspawnssofar=1\n", arg[0],
            word[0]);
    for (int i = 1; i < count; i++)
        dprintf(server, "arg%d=%s\n", i, word[i]);
    dprintf(server, "argcnt=%d\npreput_num=1\npreput_key_0=gift\npreput_val_0=from-parent\n",
            count - 1);
    dprintf(server, "info_num=%d\n", nhints);
    for (int i = 0; i < nhints; i++)
        dprintf(server, "info_key_%d=%s\ninfo_val_%d=%s\n", i, hints[i].key, i, hints[i].value);
    return call("spawn_result", "endcmd\n");
}

static int send_line(char **arg)
{
    if (dprintf(server, "%s\n", arg[0]) < 0 || receive_line())
        return -1;
    say("%s", reply);
    return 0;
}

/* A PMI-2 frame, its length padded on the left as MPICH's own client does. */
static int post_frame(char **arg)
{
    return dprintf(server, "%6zu%s", strlen(arg[0]), arg[0]) < 0;
}

static int receive_bytes(size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == sizeof reply || read(server, reply + i, 1) != 1)
            return -1;
    }
    reply[count] = '\0';
    return 0;
}

static int send_frame(char **arg)
{
    if (post_frame(arg) || receive_bytes(6) || receive_bytes(strtoul(reply, nullptr, 10)))
        return -1;
    say("%s", reply);
    return 0;
}

/* A put whose key and value have the given lengths. */
static int put_long(char **arg)
{
    return call("put_result", "cmd=put kvsname=%s key=%0*d value=%0*d\n", space, number(arg[0]), 1,
                number(arg[1]), 1);
}

const struct verb client_verbs[] = {
    {"init", 0, init},
    {"finalize", 0, finalize},
    {"put", 2, put},
    {"fence", 0, fence},
    {"fence-of", 1, fence_of},
    {"get", 2, get},
    {"exchange", 2, exchange},
    {"attr", 1, attr},
    {"appnum", 0, appnum},
    {"universe", 0, universe},
    {"abort", 1, abort_job},
    {"publish", 2, publish},
    {"lookup", 1, lookup},
    {"unpublish", 1, unpublish},
    {"spawn", 2, spawn},
    {"open", 0, open_socket},
    {"line", 1, send_line},
    {"frame", 1, send_frame},
    {"post-frame", 1, post_frame},
    {"put-long", 2, put_long},
    {},
};
