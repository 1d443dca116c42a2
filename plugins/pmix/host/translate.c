/* libpmix changed the messages for groups in 4.2.4 and again in 6.0, and does not adapt them to its
 * client. Open MPI 5 builds every communicator of a session from a group, and often brings a
 * libpmix other than the site's, so the daemon translates.
 *
 *                  construct's reply                      destruct's request
 *   before 4.2.4   status, context                        name, info
 *   from 4.2.4     status, members, context               name, members, info
 *   from 6.0       status, members, flag, context, info   the same
 *
 * From 6.0, what a member attaches to a construct also starts with that member's name.
 */
#include "plugins/pmix/host/host.h"

#include <stdlib.h>
#include <string.h>

enum generation {
    GENERATION_4,
    GENERATION_4_2_4,
    GENERATION_6
};

static enum generation generation_of(const char *version)
{
    long parts[3] = {};
    char *at = (char *)version + strcspn(version, "0123456789");

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++, at += *at == '.')
        parts[i] = strtol(at, &at, 10);
    if (parts[0] >= 6)
        return GENERATION_6;
    return parts[0] * 10000 + parts[1] * 100 + parts[2] >= 40204 ? GENERATION_4_2_4 : GENERATION_4;
}

static void put(pmix_data_buffer_t *buffer, const void *values, size_t count, pmix_data_type_t type)
{
    PMIx_Data_pack(nullptr, buffer, (void *)values, (int32_t)count, type);
}

static void put_members(pmix_data_buffer_t *buffer, const pmix_proc_t *procs, size_t count)
{
    put(buffer, &count, 1, PMIX_SIZE);
    put(buffer, procs, count, PMIX_PROC);
}

static bool skip_members(pmix_data_buffer_t *buffer)
{
    pmix_data_array_t members;

    if (!buffer_take_array(buffer, &members, PMIX_PROC))
        return false;
    PMIX_DATA_ARRAY_DESTRUCT(&members);
    return true;
}

static void sign_group_info(pmix_info_t *info, uint32_t rank)
{
    pmix_data_array_t all, *attached = info->value.data.darray;
    void *list = PMIx_Info_list_start();
    pmix_proc_t member;

    PMIX_LOAD_PROCID(&member, server->step->name, rank);
    PMIx_Info_list_add(list, PMIX_PROCID, &member, PMIX_PROC);
    for (size_t i = 0; i < attached->size; i++)
        PMIx_Info_list_xfer(list, (pmix_info_t *)attached->array + i);
    if (PMIx_Info_list_convert(list, &all) == PMIX_SUCCESS) {
        PMIX_DATA_ARRAY_DESTRUCT(attached);
        *attached = all;
    }
    PMIx_Info_list_release(list);
}

static GBytes *construct_request(const struct line *line, const char *body, size_t length)
{
    pmix_data_buffer_t in = buffer_over(body, length), out = {};
    g_autofree char *name = nullptr;
    pmix_data_array_t array;
    uint8_t command;

    if (line->old || generation_of(line->version) == GENERATION_6 ||
        generation_of(PMIx_Get_version()) != GENERATION_6 ||
        !buffer_take(&in, &command, 1, PMIX_COMMAND) || !buffer_take(&in, &name, 1, PMIX_STRING) ||
        !skip_members(&in))
        return nullptr;
    size_t kept = in.unpack_ptr - body;

    if (!buffer_take_array(&in, &array, PMIX_INFO) || !array.size)
        return nullptr;
    for (pmix_info_t *all = array.array, *info = all; info < all + array.size; info++)
        if (strcmp(info->key, PMIX_GROUP_INFO) == 0 && info->value.type == PMIX_DATA_ARRAY &&
            info->value.data.darray && info->value.data.darray->type == PMIX_INFO)
            sign_group_info(info, server->step->tasks[line->local].rank);
    put(&out, &array.size, 1, PMIX_SIZE);
    put(&out, array.array, array.size, PMIX_INFO);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    GByteArray *whole = g_bytes_unref_to_array(buffer_finish(&out));
    return g_byte_array_free_to_bytes(g_byte_array_prepend(whole, (const guint8 *)body, kept));
}

GBytes *translate_reply(struct line *line, const struct pending *pending, const char *body,
                        size_t length)
{
    enum generation own = generation_of(PMIx_Get_version());
    pmix_data_buffer_t in = buffer_over(body, length), out = {};
    size_t context = SIZE_MAX;
    bool has_context = true;
    pmix_status_t status;

    if (pending->command != COMMAND_GROUP_CONSTRUCT || generation_of(line->version) == own ||
        !pending->waits || !buffer_take(&in, &status, 1, PMIX_STATUS))
        return nullptr;
    put(&out, &status, 1, PMIX_STATUS);
    if (status != PMIX_SUCCESS)
        return buffer_finish(&out);
    if ((own == GENERATION_4 || skip_members(&in)) &&
        (own != GENERATION_6 || buffer_take(&in, &has_context, 1, PMIX_BOOL)) && has_context)
        buffer_take(&in, &context, 1, PMIX_SIZE);
    if (generation_of(line->version) == GENERATION_4)
        g_hash_table_insert(line->groups, g_strdup(pending->tag),
                            g_bytes_new(pending->procs, pending->proc_count * sizeof(pmix_proc_t)));
    else
        put_members(&out, pending->procs, pending->proc_count);
    if (generation_of(line->version) == GENERATION_6)
        put(&out, &(bool){true}, 1, PMIX_BOOL);
    put(&out, &context, 1, PMIX_SIZE);
    return buffer_finish(&out);
}

static GBytes *destruct_request(struct line *line, const char *body, size_t length)
{
    bool wants_members = generation_of(PMIx_Get_version()) != GENERATION_4;
    pmix_data_buffer_t in = buffer_over(body, length), out = {};
    g_autofree char *name = nullptr;
    uint8_t command;

    if (line->old || wants_members == (generation_of(line->version) != GENERATION_4) ||
        !buffer_take(&in, &command, 1, PMIX_COMMAND) || !buffer_take(&in, &name, 1, PMIX_STRING) ||
        !name)
        return nullptr;
    GBytes *members = g_hash_table_lookup(line->groups, name);
    if (wants_members ? !members : !skip_members(&in))
        return nullptr;
    put(&out, &command, 1, PMIX_COMMAND);
    put(&out, &name, 1, PMIX_STRING);
    if (wants_members)
        put_members(&out, g_bytes_get_data(members, nullptr),
                    g_bytes_get_size(members) / sizeof(pmix_proc_t));
    g_hash_table_remove(line->groups, name);
    GByteArray *whole = g_bytes_unref_to_array(buffer_finish(&out));
    g_byte_array_append(whole, (const guint8 *)in.unpack_ptr, in.pack_ptr - in.unpack_ptr);
    return g_byte_array_free_to_bytes(whole);
}

GBytes *translate_request(struct line *line, enum command command, const char *body, size_t length)
{
    if (command == COMMAND_GROUP_CONSTRUCT)
        return construct_request(line, body, length);
    return command == COMMAND_GROUP_DESTRUCT ? destruct_request(line, body, length) : nullptr;
}
