/* What reaches a daemon: other daemons' messages, with the keys, maps and names in them, and a PMIx
 * client's handshake. */
#include "common/key.h"
#include "mapping/map.h"
#include "plugins/pmix/server/handshake.h"
#include "server/message.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_key(GVariant *bytes)
{
    g_autoptr(GBytes) key = g_variant_get_data_as_bytes(bytes);
    g_auto(GStrv) jobs = key_jobs(key);
    g_autoptr(GArray) ranks = key_ranks(key, *jobs ? *jobs : "job", 100);

    for (guint i = 0; ranks && i < ranks->len; i++)
        if (g_array_index(ranks, uint32_t, i) >= 100)
            abort();
    if (key_is_whole_step(key) != !*jobs)
        abort();
}

static void read_map(GVariant *args, size_t index)
{
    g_autoptr(Map) map = variant_map(args, index);

    for (uint32_t rank = 0; map && rank < MIN(map_size(map), 200); rank++)
        if (map_node_rank(map, map_node_of(map, rank), map_local_rank(map, rank)) != rank)
            abort();
}

static void read_names(GVariant *list)
{
    g_autofree struct name *names = g_new(struct name, g_variant_n_children(list));

    variant_read_names(list, names);
    g_variant_unref(g_variant_ref_sink(variant_names(names, g_variant_n_children(list))));
}

static void read_args(GVariant *args)
{
    if (g_variant_is_of_type(args, G_VARIANT_TYPE_BYTESTRING))
        read_key(args);
    if (g_variant_is_of_type(args, G_VARIANT_TYPE(NAME_LIST)))
        read_names(args);
    if (!g_variant_is_of_type(args, G_VARIANT_TYPE_TUPLE))
        return;
    for (size_t i = 0; i < g_variant_n_children(args); i++) {
        g_autoptr(GVariant) member = g_variant_get_child_value(args, i);

        if (g_variant_is_of_type(member, G_VARIANT_TYPE_VARIANT))
            read_map(args, i);
        else
            read_args(member);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) raw = nullptr;
    struct message message;
    size_t offset;
    uint32_t rank;
    g_autoptr(GBytes) vetted = handshake_vet((const char *)data, size, "job", &rank, &offset);

    if (vetted && offset + sizeof rank >= g_bytes_get_size(vetted))
        abort();
    if (message_parse((const char *)data, size, &message, &raw) <= 0)
        return 0;
    for (int reply = 0; reply < 2; reply++) {
        g_autoptr(GVariant) args = message_args(message.type, reply, raw);
        read_args(args);
    }
    g_bytes_unref(message.data);
    return 0;
}
