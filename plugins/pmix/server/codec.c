#include "plugins/pmix/server/codec.h"

#include <string.h>

enum {
    MORE = 0x80,
    LAST_SHIFT = 56 /* the ninth byte has eight bits */
};

void pack_unsigned(GByteArray *out, uint64_t number)
{
    guint8 bytes[9];
    guint length = 0;

    for (; number >= MORE && length < sizeof bytes - 1; number >>= 7)
        bytes[length++] = number | MORE;
    bytes[length++] = number;
    g_byte_array_append(out, bytes, length);
}

void pack_signed(GByteArray *out, int64_t number)
{
    pack_unsigned(out, number < 0 ? ~(uint64_t)number << 1 | 1 : (uint64_t)number << 1);
}

void pack_string(GByteArray *out, const char *text)
{
    guint size = strlen(text) + 1;

    pack_signed(out, size);
    g_byte_array_append(out, (const guint8 *)text, size);
}

GByteArray *pack_one(GByteArray *out)
{
    pack_signed(out, 1);
    return out;
}

static bool require(struct reader *in, bool holds)
{
    in->broken |= !holds;
    return !in->broken;
}

char *unpack_bytes(struct reader *in, uint64_t length)
{
    if (!require(in, length <= (size_t)(in->end - in->at)))
        return nullptr;
    in->at += length;
    return in->at - length;
}

uint8_t unpack_byte(struct reader *in)
{
    const char *byte = unpack_bytes(in, 1);

    return byte ? *byte : 0;
}

uint64_t unpack_unsigned(struct reader *in)
{
    uint64_t number = 0;

    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = unpack_byte(in);

        if (byte < MORE || shift == LAST_SHIFT)
            return in->broken ? 0 : number | byte << shift;
        number |= (byte - MORE) << shift;
    }
}

int64_t unpack_signed(struct reader *in)
{
    uint64_t number = unpack_unsigned(in);

    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

char *unpack_string(struct reader *in)
{
    int64_t size = unpack_signed(in);
    char *text = size ? unpack_bytes(in, size) : nullptr;

    return text && require(in, !text[size - 1]) ? text : nullptr;
}

struct reader *unpack_one(struct reader *in)
{
    require(in, unpack_signed(in) == 1);
    return in;
}

static void unpack_name(struct reader *in, char *name, size_t size)
{
    const char *text = unpack_string(in);

    require(in, text && g_strlcpy(name, text, size) < size);
}

void unpack_value(struct reader *in, pmix_value_t *value)
{
    char *start = in->at;

    *value = (pmix_value_t){.type = unpack_unsigned(in)};
    switch (value->type) {
    case PMIX_UNDEF:
        break;
    case PMIX_BOOL:
        value->data.flag = unpack_byte(in);
        break;
    case PMIX_BYTE:
    case PMIX_INT8:
    case PMIX_UINT8:
        value->data.byte = unpack_byte(in);
        break;
    case PMIX_STRING:
        value->data.string = unpack_string(in);
        break;
    case PMIX_INT:
    case PMIX_INT16:
    case PMIX_INT32:
    case PMIX_INT64:
        *value = (pmix_value_t){PMIX_INT64, .data.int64 = unpack_signed(in)};
        break;
    case PMIX_UINT:
    case PMIX_UINT16:
    case PMIX_UINT32:
    case PMIX_UINT64:
    case PMIX_SIZE:
    case PMIX_PROC_RANK:
        *value = (pmix_value_t){PMIX_UINT64, .data.uint64 = unpack_unsigned(in)};
        break;
    case PMIX_BYTE_OBJECT:
        value->type = PMIX_POINTER;
        unpack_bytes(in, unpack_unsigned(in));
        break;
    default:
        value->type = PMIX_POINTER;
        in->at = start;
        size_t length = !in->broken && in->measure ? in->measure(start, in->end - start) : 0;
        require(in, length);
        unpack_bytes(in, length);
    }
}

size_t unpack_length(struct reader *in)
{
    uint64_t length = unpack_unsigned(unpack_one(in));

    return length && require(in, (uint64_t)unpack_signed(in) == length &&
                                     length <= (size_t)(in->end - in->at))
               ? length
               : 0;
}

/* The arrays grow as they are read, since an element is far larger than its packed form. */

pmix_proc_t *unpack_procs(struct reader *in, size_t *count)
{
    GArray *procs = g_array_new(FALSE, FALSE, sizeof(pmix_proc_t));

    for (size_t left = unpack_length(in); left && !in->broken; left--) {
        pmix_proc_t proc = {};

        unpack_name(in, proc.nspace, sizeof proc.nspace);
        proc.rank = unpack_unsigned(in);
        g_array_append_val(procs, proc);
    }
    *count = procs->len;
    return (pmix_proc_t *)g_array_free(procs, FALSE);
}

pmix_info_t *unpack_infos(struct reader *in, size_t *count)
{
    GArray *infos = g_array_new(FALSE, FALSE, sizeof(pmix_info_t));

    for (size_t left = unpack_length(in); left && !in->broken; left--) {
        pmix_info_t info = {};

        unpack_name(in, info.key, sizeof info.key);
        info.flags = unpack_unsigned(in);
        unpack_value(in, &info.value);
        g_array_append_val(infos, info);
    }
    *count = infos->len;
    return (pmix_info_t *)g_array_free(infos, FALSE);
}
