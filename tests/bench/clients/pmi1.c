/* The PMI-1 wire protocol, one request at a time, as MPICH speaks it. */
#include "tests/bench/clients/exchange.h"

#include <stdarg.h>
#include <unistd.h>

static FILE *server;
static char space[256], reply[2048];
static bool names;

[[gnu::format(printf, 2, 3)]]
static void call(const char *expected, const char *format, ...)
{
    char line[2048];
    va_list args;

    va_start(args, format);
    int length = vsnprintf(line, sizeof line, format, args);
    va_end(args);
    require(length < (int)sizeof line && write(fileno(server), line, length) == length, "write");
    require(fgets(reply, sizeof reply, server) && strstr(reply, expected), expected);
}

static void field(const char *name, char *value, int capacity)
{
    const char *at = strstr(reply, name);

    require(at, name);
    at += strlen(name);
    snprintf(value, capacity, "%.*s", (int)strcspn(at, " \n"), at);
}

static int variable(const char *name)
{
    const char *value = getenv(name);

    require(value, name);
    return (int)strtol(value, nullptr, 10);
}

void start(void)
{
    names = mode_is("names");
    rank = variable("PMI_RANK");
    size = variable("PMI_SIZE");
    server = fdopen(variable("PMI_FD"), "r");
    call("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n");
    call("maxes", "cmd=get_maxes\n");
    call("my_kvsname", "cmd=get_my_kvsname\n");
    field(" kvsname=", space, sizeof space);
}

void put(const char *key, const char *value)
{
    if (names)
        call("publish_result", "cmd=publish_name service=%s port=%s\n", key, value);
    else
        call("put_result", "cmd=put kvsname=%s key=%s value=%s\n", space, key, value);
}

void fence(void)
{
    call("barrier_out", "cmd=barrier_in\n");
}

void get(int, const char *key, char *value, int capacity)
{
    if (names)
        call("lookup_result", "cmd=lookup_name service=%s\n", key);
    else
        call("get_result", "cmd=get kvsname=%s key=%s\n", space, key);
    field(names ? " port=" : " value=", value, capacity);
}

void finish(void)
{
    call("finalize_ack", "cmd=finalize\n");
}

void give_up(void)
{
    dprintf(fileno(server), "cmd=abort exitcode=42\n");
}
