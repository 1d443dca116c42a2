/* What cannot be read here is only passed on. */
#include "plugins/pmix/server/library.h"

#include <string.h>

enum {
    OLD_COMMAND_SIZE = 5
};

enum command peek_command(const char *body, size_t length, bool *old)
{
    *old = length >= OLD_COMMAND_SIZE && !body[0];
    if (length < COMMAND_SIZE)
        return COMMAND_NONE;
    return (uint8_t)body[(*old ? OLD_COMMAND_SIZE : COMMAND_SIZE) - 1];
}

static size_t measure(char *value, size_t most)
{
    return library_load() ? library->measure(value, most) : 0;
}

struct reader peek_reader(char *bytes, size_t length)
{
    return (struct reader){bytes, bytes + length, false, measure};
}

pmix_status_t peek_status(char *body, size_t length)
{
    struct reader in = peek_reader(body, length);
    int64_t status = unpack_signed(unpack_one(&in));

    return in.broken ? PMIX_ERROR : (pmix_status_t)status;
}

static void peek_collective(struct reader *in, enum collective_kind kind, struct pending *pending)
{
    size_t count;

    if (kind == COLLECTIVE_GROUP_CONSTRUCT)
        pending->tag = g_strdup(unpack_string(unpack_one(in)));
    pending->procs = unpack_procs(in, &pending->proc_count);
    g_autofree pmix_info_t *info = unpack_infos(in, &count);
    if (in->broken)
        return;
    pending->collective =
        collective_describe(kind, pending->tag, pending->procs, pending->proc_count, info, count);
    pending->waits = true;
}

void peek_request(struct reader in, struct pending *pending)
{
    if (pending->command == COMMAND_FENCE)
        peek_collective(&in, COLLECTIVE_PMIX_FENCE, pending);
    else if (pending->command == COMMAND_CONNECT)
        peek_collective(&in, COLLECTIVE_CONNECT, pending);
    else if (pending->command == COMMAND_DISCONNECT)
        peek_collective(&in, COLLECTIVE_DISCONNECT, pending);
    else if (pending->command == COMMAND_GROUP_CONSTRUCT)
        peek_collective(&in, COLLECTIVE_GROUP_CONSTRUCT, pending);
}

void pending_destroy(struct pending *pending)
{
    g_free((void *)pending->collective.members);
    g_free(pending->procs);
    g_free(pending->tag);
    g_free(pending);
}

bool peek_get(struct reader in, struct get *get)
{
    const char *job = unpack_string(unpack_one(&in));
    size_t count;

    *get = (struct get){.rank = unpack_unsigned(unpack_one(&in))};
    if (in.broken || g_strcmp0(job, server->step->name) != 0)
        return false;
    /* A refresh ends after the rank, and a get of all keys after the directives. */
    g_autofree pmix_info_t *info = unpack_infos(&in, &count);
    get->key = unpack_string(unpack_one(&in));
    get->timeout = info_number(info, count, PMIX_TIMEOUT);
    get->immediate = info_flag(info, count, PMIX_IMMEDIATE);
    get->refresh = info_flag(info, count, PMIX_GET_REFRESH_CACHE);
    for (size_t i = 0; i < count; i++)
        get->qualified |= info[i].flags & PMIX_INFO_QUALIFIER;
    return true;
}

static void register_paths(const pmix_info_t *item, struct cleanup cleanup)
{
    g_auto(GStrv) paths = g_strsplit(item->value.data.string, ",", -1);

    for (char **path = paths; (cleanup.path = *path); path++)
        server->host->clean_up(server->host, &cleanup);
}

bool peek_cleanup(struct reader in)
{
    size_t count;

    g_free(unpack_procs(&in, &count));
    g_autofree pmix_info_t *info = unpack_infos(&in, &count);
    bool recursive = info_flag(info, count, PMIX_CLEANUP_RECURSIVE);
    bool keep_top = info_flag(info, count, PMIX_CLEANUP_LEAVE_TOPDIR), all = count && !in.broken;

    for (size_t i = 0; i < count && !in.broken; i++) {
        if (info_string(info + i, 1, PMIX_REGISTER_CLEANUP))
            register_paths(info + i, (struct cleanup){CLEANUP_FILE, false, nullptr});
        else if (info_string(info + i, 1, PMIX_CLEANUP_IGNORE))
            register_paths(info + i, (struct cleanup){CLEANUP_KEEP, false, nullptr});
        else if (info_string(info + i, 1, PMIX_REGISTER_CLEANUP_DIR))
            register_paths(info + i, (struct cleanup){recursive ? CLEANUP_TREE : CLEANUP_DIRECTORY,
                                                      keep_top, nullptr});
        else
            all &= info_find(info + i, 1, PMIX_CLEANUP_RECURSIVE) ||
                   info_find(info + i, 1, PMIX_CLEANUP_LEAVE_TOPDIR);
    }
    return all;
}

bool peek_wants_system_events(struct reader in)
{
    bool any = false;

    for (size_t left = unpack_length(&in); left; left--) {
        int64_t code = unpack_signed(&in);

        any |= PMIX_SYSTEM_EVENT(code);
    }
    return any || in.broken;
}
