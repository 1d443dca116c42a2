#include "plugins/pmi/record.h"

#include <string.h>

void record_append(GString *out, uint32_t number, const char *first, const char *second)
{
    size_t start = out->len, first_size = strlen(first) + 1, second_size = strlen(second) + 1;
    char *at =
        g_string_set_size(out, start + sizeof number + first_size + second_size)->str + start;

    number = GUINT32_TO_LE(number);
    at = mempcpy(at, &number, sizeof number);
    memcpy(mempcpy(at, first, first_size), second, second_size);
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
