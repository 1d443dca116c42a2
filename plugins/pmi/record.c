#include "plugins/pmi/record.h"

#include <string.h>

void record_append(GString *out, uint32_t number, const char *first, const char *second)
{
    number = GUINT32_TO_LE(number);
    g_string_append_len(out, (const char *)&number, sizeof number);
    g_string_append_len(out, first, (gssize)strlen(first) + 1);
    g_string_append_len(out, second, (gssize)strlen(second) + 1);
}

struct records records_of(GBytes *bytes)
{
    struct records records;

    records.at = g_bytes_get_data(bytes, &records.left);
    return records;
}

bool record_next(struct records *records, uint32_t *number, const char **first, const char **second)
{
    const char *end, *nul;

    if (records->left <= sizeof *number)
        return false;
    end = records->at + records->left;
    memcpy(number, records->at, sizeof *number);
    *number = GUINT32_FROM_LE(*number);
    *first = records->at + sizeof *number;
    nul = memchr(*first, '\0', end - *first);
    if (!nul)
        return false;
    *second = nul + 1;
    nul = memchr(*second, '\0', end - *second);
    if (!nul)
        return false;
    records->at = nul + 1;
    records->left = end - records->at;
    return true;
}
