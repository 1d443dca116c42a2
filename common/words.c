#include "common/words.h"

#include <string.h>

static char **finish(GPtrArray *words)
{
    g_ptr_array_add(words, nullptr);
    return (char **)g_ptr_array_free(words, FALSE);
}

char **words_join(const char *const *first, const char *const *second)
{
    GPtrArray *words = g_ptr_array_new();

    for (; *first; first++)
        g_ptr_array_add(words, g_strdup(*first));
    for (; second && *second; second++)
        g_ptr_array_add(words, g_strdup(*second));
    return finish(words);
}

char **words_split(const char *text, size_t length)
{
    GPtrArray *words = g_ptr_array_new();

    for (size_t at = 0, size; at < length; at += size + 1) {
        size = strnlen(text + at, length - at);
        g_ptr_array_add(words, g_strndup(text + at, size));
    }
    return finish(words);
}

char **words_of_process(pid_t pid, const char *file)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file), *text = nullptr;
    size_t length;

    if (!g_file_get_contents(path, &text, &length, nullptr))
        length = 0;
    return words_split(text, length);
}
