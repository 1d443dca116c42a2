#include "mapping/ranges.h"

char *ranges_fold(const uint32_t *values, size_t count)
{
    GString *text = g_string_new(nullptr);

    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && values[last + 1] == (uint64_t)values[last] + 1)
            last++;
        g_string_append_printf(text, "%s%u", first ? "," : "", values[first]);
        if (last > first)
            g_string_append_printf(text, "-%u", values[last]);
    }
    return g_string_free(text, FALSE);
}

bool ranges_scan_number(const char **cursor, uint64_t highest, uint64_t *value)
{
    char *end = nullptr;

    if (!g_ascii_isdigit(**cursor))
        return false;
    *value = g_ascii_strtoull(*cursor, &end, 10);
    *cursor = end;
    return *value <= highest && *value != G_MAXUINT64;
}

bool ranges_scan(const char **cursor, uint64_t highest, uint64_t *low, uint64_t *high)
{
    if (!ranges_scan_number(cursor, highest, low))
        return false;
    *high = *low;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return ranges_scan_number(cursor, highest, high) && *high >= *low;
}

GArray *ranges_parse(const char *text, size_t limit, struct error *err)
{
    g_autoptr(GArray) values = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (const char *at = text; *at;) {
        uint64_t low = 0;
        uint64_t high = 0;

        if ((at != text && *at++ != ',') || !ranges_scan(&at, UINT32_MAX, &low, &high)) {
            errorf(err, "'%.80s' is not a list of numbers such as 0-3,8", text);
            return nullptr;
        }
        if (high - low >= limit - values->len) {
            errorf(err, "'%.80s' lists more than %zu numbers", text, limit);
            return nullptr;
        }
        for (; low <= high; low++)
            g_array_append_vals(values, &(uint32_t){low}, 1);
    }
    return g_steal_pointer(&values);
}
