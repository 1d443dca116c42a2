#include "server/message.h"

#include "mapping/map.h"

#include <string.h>

static const struct {
    const char *request, *reply;
} signatures[MESSAGE_TYPES] = {
    [MESSAGE_JOIN] = {"(uuq)", "(vuayaay)"},
    [MESSAGE_LOCATE] = {"u", "(ayq)"},
    [MESSAGE_ACTIVE] = {"b"},
    [MESSAGE_FATES] = {"(ua(uyi))"},
    [MESSAGE_WAITING] = {"(uuaay)"},
    [MESSAGE_LATE] = {"(yayuu)"},
    [MESSAGE_ABORT] = {"(uiay)"},
    [MESSAGE_FAIL] = {"ay"},
    [MESSAGE_SAY] = {"ay"},
    [MESSAGE_LEGACY] = {"a(ayuu)"},
    [MESSAGE_SPAWN] = {SPAWN_REQUEST, "(ayv)"},
    [MESSAGE_SURVEY] = {"ay", "(uua" SURVEY_RANK ")"},
    [MESSAGE_SIGNAL] = {"i"},
    [MESSAGE_DEAD] = {"u"},
    [MESSAGE_COLLECT] = {"(ayb)", "t"},
    [MESSAGE_FETCH] = {"(ayayuayu)"},
    [MESSAGE_PUBLISH] = {"(uyy" NAME_LIST ")"},
    [MESSAGE_LOOKUP] = {"(uaayuu)", NAME_LIST},
    [MESSAGE_UNPUBLISH] = {"(ubaay)"},
    [MESSAGE_DESCRIBE] = {"ay", "(ayv)"},
    [MESSAGE_STATUS] = {nullptr, "(ayva" SURVEY_RANK ")"},
    [MESSAGE_ENROL] = {"(ayayayvt)"},
    [MESSAGE_GONE] = {"au"},
    [MESSAGE_RESERVE] = {SLOTS_REQUEST, "(tvbay)"},
    [MESSAGE_RELEASE] = {"t"},
    [MESSAGE_BORN] = {"(tbayv)"},
    [MESSAGE_COLLAPSED] = {"ay"},
    [MESSAGE_READY] = {"u"},
    [MESSAGE_OUTPUT] = {"(uy)"},
    [MESSAGE_ENDED] = {"(ui)"},
    [MESSAGE_MILESTONE] = {"(yuayt)"},
    [MESSAGE_CLIMB] = {"ay"},
    [MESSAGE_SPREAD] = {"(tau)", "au"},
};

/* All nodes of a job share a byte order: the greeting's magic number checks that. */
struct header {
    uint16_t type, status;
    uint32_t call, args_length, data_length;
    uint64_t remaining;
};
static_assert(sizeof(struct header) == MESSAGE_HEADER_SIZE);

void message_header(const struct message *message, size_t args_length, size_t data_length,
                    unsigned char header[MESSAGE_HEADER_SIZE])
{
    struct header fields = {message->type,         message->status,       message->call,
                            (uint32_t)args_length, (uint32_t)data_length, message->remaining};

    memcpy(header, &fields, sizeof fields);
}

static GBytes *copy_of(const char *bytes, size_t length)
{
    static GBytes *empty;

    if (length)
        return g_bytes_new(bytes, length);
    return g_bytes_ref(empty ? empty : (empty = g_bytes_new(nullptr, 0)));
}

ssize_t message_parse(const char *bytes, size_t length, struct message *message, GBytes **raw_args)
{
    struct header header;

    if (length < sizeof header)
        return 0;
    memcpy(&header, bytes, sizeof header);
    if (header.type >= MESSAGE_TYPES || header.status > STATUS_FAILED ||
        header.args_length > MESSAGE_MOST_ARGS || header.data_length > MESSAGE_MOST_DATA ||
        header.remaining > G_MAXUINT - header.data_length)
        return -1;
    size_t total = sizeof header + header.args_length + header.data_length;
    if (length < total)
        return 0;
    bytes += sizeof header;
    *raw_args = copy_of(bytes, header.args_length);
    *message = (struct message){
        header.type,      header.status, header.call,
        header.remaining, nullptr,       copy_of(bytes + header.args_length, header.data_length)};
    return (ssize_t)total;
}

GVariant *message_args(enum message_type type, bool reply, GBytes *raw_args)
{
    static GVariant *none;
    const char *signature = reply ? signatures[type].reply : signatures[type].request;

    if (signature)
        return g_variant_ref_sink(
            g_variant_new_from_bytes(G_VARIANT_TYPE(signature), raw_args, FALSE));
    if (!none)
        none = g_variant_ref_sink(g_variant_new("()"));
    return g_variant_ref(none);
}

GVariant *variant_strings(char *const *strings)
{
    return g_variant_new_bytestring_array((const char *const *)strings, strings ? -1 : 0);
}

GVariant *variant_numbers(const uint32_t *numbers, size_t count)
{
    return g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, numbers, count, sizeof *numbers);
}

GVariant *variant_key(GBytes *key)
{
    return g_variant_new_from_bytes(G_VARIANT_TYPE_BYTESTRING, key, TRUE);
}

GVariant *variant_names(const struct name *names, size_t count)
{
    GVariantBuilder list;

    g_variant_builder_init(&list, G_VARIANT_TYPE(NAME_LIST));
    for (const struct name *name = names; count--; name++)
        g_variant_builder_add(
            &list, "(^ay@ayb^ayu)", name->key,
            g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, name->value, name->length, 1),
            name->text, name->owner.job ? name->owner.job : "", name->owner.rank);
    return g_variant_builder_end(&list);
}

void variant_read_names(GVariant *list, struct name *names)
{
    for (size_t i = 0; i < g_variant_n_children(list); i++) {
        g_autoptr(GVariant) value = nullptr;
        struct name *name = &names[i];
        gboolean text;

        g_variant_get_child(list, i, "(^&ay@ayb^&ayu)", &name->key, &value, &text, &name->owner.job,
                            &name->owner.rank);
        name->value = g_variant_get_fixed_array(value, &name->length, 1);
        name->text = text && name->length && !((const char *)name->value)[name->length - 1];
    }
}

struct map *variant_map(GVariant *args, size_t index)
{
    g_autoptr(GVariant) packed = nullptr;

    g_variant_get_child(args, index, "v", &packed);
    return map_unpack(packed, nullptr);
}
