#include "mapping/lines.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Not g_file_get_contents(), which would read a device or a core dump to its end. */
static int read_all(FILE *file, GString *text, struct error *err)
{
    char chunk[BUFSIZ];

    while (!feof(file)) {
        size_t length = fread(chunk, 1, sizeof chunk, file);

        if (ferror(file))
            return errorf(err, "%s", strerror(errno));
        if (memchr(chunk, '\0', length))
            return errorf(err, "it is binary or UTF-16; save it as plain text in UTF-8");
        if (text->len + length > (size_t)LINES_MAX_MIB << 20)
            return errorf(err, "it is larger than %d MiB", LINES_MAX_MIB);
        g_string_append_len(text, chunk, (gssize)length);
    }
    return 0;
}

char *lines_load(const char *path, struct error *err)
{
    GString *text = g_string_new(nullptr);
    FILE *file = fopen(path, "re");
    struct error why;
    int status = file ? read_all(file, text, &why) : errorf(&why, "%s", strerror(errno));

    if (file)
        fclose(file);
    if (status < 0)
        errorf(err, "cannot read %s: %s", path, why.text);
    else if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    return g_string_free(text, status < 0);
}

static bool joins(char c)
{
    return c == '=' || c == ':' || c == ',';
}

/* Splits in place. */
static void split(char *line, GPtrArray *words)
{
    char *out = line;
    bool gap = false;

    g_ptr_array_set_size(words, 0);
    for (const char *in = line; *in; in++) {
        if (g_ascii_isspace(*in)) {
            gap = true;
            continue;
        }
        if (out > line && gap && !joins(*in) && !joins(out[-1]))
            *out++ = '\0';
        if (out == line || !out[-1])
            g_ptr_array_add(words, out);
        *out++ = *in;
        gap = false;
    }
    *out = '\0';
    g_ptr_array_add(words, nullptr);
}

/* Text pasted from a web page or a word processor has no-break spaces and the like. */
static char *plain_copy(const char *start, size_t length)
{
    char *line = g_strndup(start, length);

    if (g_str_is_ascii(line))
        return line;
    g_autofree char *valid = g_utf8_make_valid(line, -1);

    g_free(line);
    return g_utf8_normalize(valid, -1, G_NORMALIZE_NFKC);
}

int lines_parse(const char *name, const char *text, lines_fn *handle, void *arg, struct error *err)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();

    for (unsigned number = 1; *text; number++) {
        g_autofree char *line = plain_copy(text, strcspn(text, "#\r\n"));
        struct error why;

        split(line, words);
        if (words->pdata[0] && handle(arg, (char **)words->pdata, number, &why) < 0)
            return errorf(err, "%s:%u: %s", name, number, why.text);
        text += strcspn(text, "\r\n");
        text += *text == '\r';
        text += *text == '\n';
    }
    return 0;
}

int lines_read(const char *path, lines_fn *handle, void *arg, struct error *err)
{
    g_autofree char *text = lines_load(path, err);

    return text ? lines_parse(path, text, handle, arg, err) : -1;
}
