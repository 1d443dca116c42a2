/* What cannot be read here is only passed on. */
#include "plugins/pmix/host/line.h"

#include <string.h>

enum {
    OLD_COMMAND_SIZE = 5
};

GBytes *buffer_finish(const pmix_data_buffer_t *buffer)
{
    return g_bytes_new_with_free_func(buffer->base_ptr, buffer->bytes_used, free, buffer->base_ptr);
}

pmix_data_buffer_t buffer_over(const void *bytes, size_t length)
{
    char *start = (char *)bytes;

    return (pmix_data_buffer_t){start, start + length, start, length, length};
}

bool buffer_take(pmix_data_buffer_t *buffer, void *values, size_t count, pmix_data_type_t type)
{
    return !count || (buffer->unpack_ptr < buffer->pack_ptr &&
                      PMIx_Data_unpack(NULL, buffer, values, &(int32_t){(int32_t)count}, type) ==
                          PMIX_SUCCESS);
}

enum command peek_command(const char *body, size_t length, bool *old)
{
    *old = length >= OLD_COMMAND_SIZE && !body[0];
    if (length < COMMAND_SIZE)
        return COMMAND_NONE;
    return (uint8_t)body[(*old ? OLD_COMMAND_SIZE : COMMAND_SIZE) - 1];
}

pmix_status_t peek_status(const char *body, size_t length)
{
    pmix_data_buffer_t buffer = buffer_over(body, length);
    pmix_status_t status;

    return buffer_take(&buffer, &status, 1, PMIX_STATUS) ? status : PMIX_ERROR;
}

bool buffer_take_array(pmix_data_buffer_t *buffer, pmix_data_array_t *array, pmix_data_type_t type)
{
    enum {
        LEAST_BYTES_EACH = 3
    };
    size_t count;

    *array = (pmix_data_array_t){type, 0, NULL};
    if (!buffer_take(buffer, &count, 1, PMIX_SIZE) || count > buffer->bytes_used / LEAST_BYTES_EACH)
        return false;
    if (!count)
        return true;
    PMIX_DATA_ARRAY_CONSTRUCT(array, count, type);
    if (buffer_take(buffer, array->array, count, type))
        return true;
    PMIX_DATA_ARRAY_DESTRUCT(array);
    return false;
}

static void peek_collective(pmix_data_buffer_t *buffer, enum collective_kind kind,
                            struct pending *pending)
{
    pmix_data_array_t procs, info;

    if (!buffer_take_array(buffer, &procs, PMIX_PROC))
        return;
    pending->procs = procs.array;
    pending->proc_count = procs.size;
    if (!buffer_take_array(buffer, &info, PMIX_INFO))
        return;
    pending->collective =
        collective_describe(kind, pending->tag, procs.array, procs.size, info.array, info.size);
    pending->waits = true;
    PMIX_DATA_ARRAY_DESTRUCT(&info);
}

bool peek_get(const char *body, size_t length, struct get *get)
{
    pmix_data_buffer_t buffer = buffer_over(body + COMMAND_SIZE, length - COMMAND_SIZE);
    g_autofree char *job = NULL;
    pmix_data_array_t array;

    *get = (struct get){0};
    if (!buffer_take(&buffer, &job, 1, PMIX_STRING) || g_strcmp0(job, server.step->name) != 0 ||
        !buffer_take(&buffer, &get->rank, 1, PMIX_PROC_RANK))
        return false;
    if (!buffer_take_array(&buffer, &array, PMIX_INFO))
        return true;
    const pmix_info_t *info = array.array;
    buffer_take(&buffer, &get->key, 1, PMIX_STRING);
    get->timeout = info_number(info, array.size, PMIX_TIMEOUT);
    get->immediate = info_flag(info, array.size, PMIX_IMMEDIATE);
    get->refresh = info_flag(info, array.size, PMIX_GET_REFRESH_CACHE);
    for (size_t i = 0; i < array.size; i++)
        get->qualified |= info[i].flags & PMIX_INFO_QUALIFIER;
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    return true;
}

static void register_paths(const pmix_info_t *item, struct cleanup cleanup)
{
    g_auto(GStrv) paths = g_strsplit(item->value.data.string, ",", -1);

    for (char **path = paths; (cleanup.path = *path); path++)
        server.host->clean_up(server.host, &cleanup);
}

static void peek_cleanup(pmix_data_buffer_t *buffer)
{
    pmix_data_array_t targets, array;

    if (!buffer_take_array(buffer, &targets, PMIX_PROC))
        return;
    PMIX_DATA_ARRAY_DESTRUCT(&targets);
    if (!buffer_take_array(buffer, &array, PMIX_INFO))
        return;
    const pmix_info_t *info = array.array;
    bool recursive = info_flag(info, array.size, PMIX_CLEANUP_RECURSIVE);
    bool keep_top = info_flag(info, array.size, PMIX_CLEANUP_LEAVE_TOPDIR);
    for (size_t i = 0; i < array.size; i++) {
        if (info_string(info + i, 1, PMIX_REGISTER_CLEANUP))
            register_paths(info + i, (struct cleanup){CLEANUP_FILE, false, NULL});
        else if (info_string(info + i, 1, PMIX_CLEANUP_IGNORE))
            register_paths(info + i, (struct cleanup){CLEANUP_KEEP, false, NULL});
        else if (info_string(info + i, 1, PMIX_REGISTER_CLEANUP_DIR))
            register_paths(info + i, (struct cleanup){recursive ? CLEANUP_TREE : CLEANUP_DIRECTORY,
                                                      keep_top, NULL});
    }
    PMIX_DATA_ARRAY_DESTRUCT(&array);
}

void peek_request(const char *body, size_t length, struct pending *pending)
{
    if (length <= COMMAND_SIZE)
        return;
    pmix_data_buffer_t buffer = buffer_over(body + COMMAND_SIZE, length - COMMAND_SIZE);

    if (pending->command == COMMAND_FENCE)
        peek_collective(&buffer, COLLECTIVE_PMIX_FENCE, pending);
    else if (pending->command == COMMAND_CONNECT)
        peek_collective(&buffer, COLLECTIVE_CONNECT, pending);
    else if (pending->command == COMMAND_DISCONNECT)
        peek_collective(&buffer, COLLECTIVE_DISCONNECT, pending);
    else if (pending->command == COMMAND_GROUP_CONSTRUCT &&
             buffer_take(&buffer, &pending->tag, 1, PMIX_STRING))
        peek_collective(&buffer, COLLECTIVE_GROUP_CONSTRUCT, pending);
    else if (pending->command == COMMAND_JOB_CONTROL)
        peek_cleanup(&buffer);
}

void pending_destroy(struct pending *pending)
{
    g_free((void *)pending->collective.members);
    free(pending->procs);
    free(pending->tag);
    g_free(pending);
}
