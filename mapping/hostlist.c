#include "mapping/hostlist.h"

#include "mapping/map.h"
#include "mapping/ranges.h"

#include <inttypes.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"
constexpr int MAX_DIGITS = 18;
constexpr uint64_t MAX_NUMBER = 999999999999999999;

/* Checks the pattern at *cursor and moves past it, so that a list that is too long is refused
 * before any of it is built. Returns what is wrong, or NULL. */
static const char *measure(const char **cursor, uint64_t *total)
{
    const char *at = *cursor;
    uint64_t count = 1;
    size_t length = 0;

    for (; *at && !strchr(SEPARATORS, *at); at++) {
        uint64_t choices = 0;
        size_t widest = 0;

        if (*at == ']')
            return "has a ']' without a '['";
        if (*at != '[') {
            length++;
            continue;
        }
        do {
            size_t width = strspn(++at, "0123456789");
            char digits[MAX_DIGITS + 1];
            uint64_t low = 0;
            uint64_t high = 0;

            if (!ranges_scan(&at, MAX_NUMBER, &low, &high))
                return "needs rising numbers in its brackets, as in n[1-4,7]";
            width = MAX(width, (size_t)g_snprintf(digits, sizeof digits, "%" PRIu64, high));
            widest = MAX(widest, width);
            choices = MIN(choices + high - low + 1, HOSTLIST_MAX_HOSTS + 1);
        } while (*at == ',');
        if (*at != ']')
            return "has a '[' that no ']' closes after its numbers";
        count = MIN(count * choices, HOSTLIST_MAX_HOSTS + 1);
        length += widest;
    }
    *cursor = at;
    *total += count;
    return length > HOSTLIST_MAX_NAME
               ? "has a name of more than " G_STRINGIFY(HOSTLIST_MAX_NAME) " characters"
               : nullptr;
}

/* Takes a measured pattern, and adds its names in Slurm's order: the last bracket varies fastest,
 * then the first, the second and so on. It recurses once for each bracket. */
static void expand(GPtrArray *names, char *pattern)
{
    const char *last = strrchr(pattern, '[');

    if (!last) {
        g_ptr_array_add(names, pattern);
        return;
    }
    const char *before = memrchr(pattern, '[', last - pattern);
    const char *at = before ? before : last;
    const char *rest = strchr(at, ']') + 1;
    int stem = (int)(at - pattern);

    while (*at++ != ']') {
        int width = (int)strspn(at, "0123456789");
        uint64_t low = 0;
        uint64_t high = 0;

        for (ranges_scan(&at, MAX_NUMBER, &low, &high); low <= high; low++)
            expand(names, g_strdup_printf("%.*s%0*" PRIu64 "%s", stem, pattern, width, low, rest));
    }
    g_free(pattern);
}

GPtrArray *hostlist_expand(const char *text, struct error *err)
{
    uint64_t total = 0;

    for (const char *at = text; *(at += strspn(at, SEPARATORS));) {
        const char *fault = measure(&at, &total);

        if (fault) {
            errorf(err, "the host list '%.80s' %s", text, fault);
            return nullptr;
        }
        if (total > HOSTLIST_MAX_HOSTS) {
            errorf(err, "the host list '%.80s' has more than %u names", text, HOSTLIST_MAX_HOSTS);
            return nullptr;
        }
    }

    GPtrArray *names = g_ptr_array_new_full(total, g_free);

    for (const char *at = text; *(at += strspn(at, SEPARATORS));) {
        const char *start = at;

        measure(&at, &total);
        expand(names, g_strndup(start, at - start));
    }
    return names;
}

/* The length of a name without the number at its end. */
static size_t stem_length(const char *name)
{
    size_t end = strlen(name);
    size_t stem = end;

    while (stem && g_ascii_isdigit(name[stem - 1]))
        stem--;
    return end - stem > MAX_DIGITS ? end : stem;
}

static bool has_stem(const char *name, const char *model, size_t stem)
{
    return stem_length(name) == stem && name[stem] && strncmp(name, model, stem) == 0;
}

static void fold_numbers(GString *text, const char *const *names, size_t count, size_t stem)
{
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        const char *low = names[first] + stem;
        uint64_t number = g_ascii_strtoull(low, nullptr, 10);

        for (; last + 1 < count; last++) {
            char next[MAX_DIGITS + 2];

            g_snprintf(next, sizeof next, "%0*" PRIu64, (int)strlen(low), ++number);
            if (strcmp(next, names[last + 1] + stem) != 0)
                break;
        }
        g_string_append_printf(text, "%s%s", first ? "," : "", low);
        if (last > first)
            g_string_append_printf(text, "-%s", names[last] + stem);
    }
}

char *hostlist_fold(const char *const *names, size_t count)
{
    GString *text = g_string_new(nullptr);

    for (size_t first = 0, end = 1; first < count; first = end++) {
        const char *name = names[first];
        size_t stem = stem_length(name);

        while (name[stem] && end < count && has_stem(names[end], name, stem))
            end++;
        if (first)
            g_string_append_c(text, ',');
        if (end - first == 1) {
            g_string_append(text, name);
            continue;
        }
        g_string_append_printf(text, "%.*s[", (int)stem, name);
        fold_numbers(text, names + first, end - first, stem);
        g_string_append_c(text, ']');
    }
    return g_string_free(text, FALSE);
}

static bool scan_count(const char **cursor, uint64_t *value, uint64_t *times)
{
    *times = 1;
    if (!ranges_scan_number(cursor, UINT32_MAX, value))
        return false;
    if (strncmp(*cursor, "(x", 2) != 0)
        return true;
    *cursor += 2;
    return ranges_scan_number(cursor, UINT32_MAX, times) && *times && *(*cursor)++ == ')';
}

GArray *hostlist_expand_counts(const char *text, struct error *err)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (const char *at = text; *at;) {
        uint64_t value = 0;
        uint64_t times = 0;

        if ((at != text && *at++ != ',') || !scan_count(&at, &value, &times)) {
            errorf(err, "'%.80s' is not a list of counts such as 2(x3),1", text);
            return nullptr;
        }
        if (counts->len + times > HOSTLIST_MAX_HOSTS) {
            errorf(err, "'%.80s' has more than %u counts", text, HOSTLIST_MAX_HOSTS);
            return nullptr;
        }
        while (times--)
            g_array_append_vals(counts, &(uint32_t){value}, 1);
    }
    return g_steal_pointer(&counts);
}

char *hostlist_fold_ranks(const struct map *map)
{
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(map_size(map));

    for (uint32_t rank = 0; rank < map_size(map); rank++)
        g_ptr_array_add(names, (char *)map_node_name(map, map_node_of(map, rank)));
    return hostlist_fold((const char *const *)names->pdata, names->len);
}
