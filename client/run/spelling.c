/* mpiexec's options are words after one dash, and some take two values. GLib reads neither, so each
 * option is first respelt as --NAME or --NAME=VALUE. */
#include "client/run/run.h"

#include "mapping/lines.h"

#include <string.h>

static const struct alias {
    const char *word;
    const char *name;  /* NULL if there is nothing to do */
    int values;        /* two are joined by '=' */
    const char *start; /* of the value */
} aliases[] = {
    {"n", "np", 1, ""},
    {"c", "np", 1, ""},
    {"H", "host", 1, ""},
    {"on", "host", 1, ""},
    {"f", "hostfile", 1, ""},
    {"machinefile", "hostfile", 1, ""},
    {"N", "ppn", 1, ""},
    {"npernode", "ppn", 1, ""},
    {"perhost", "ppn", 1, ""},
    {"pernode", "ppn", 0, "1"},
    {"wd", "wdir", 1, ""},
    {"x", "export", 1, ""},
    {"genv", "export", 2, ""},
    {"env", "env", 2, ""},
    {"mca", "export", 2, "OMPI_MCA_"},
    {"gmca", "export", 2, "OMPI_MCA_"},
    {"l", "label", 0, nullptr},
    {"prepend-rank", "label", 0, nullptr},
    {"tag-output", "label", 0, nullptr},
    {"rf", "rankfile", 1, ""},
    {"report-bindings", "report", 0, "bindings"},
    {"launcher", "remote", 1, ""},
    {"launcher-exec", "ssh", 1, ""},
    {"h", "help", 0, nullptr},
    {"help", "help", 0, nullptr},
    {"allow-run-as-root", nullptr, 0, nullptr},
    {"genvall", nullptr, 0, nullptr},
    {"envall", nullptr, 0, nullptr},
};

static bool find_alias(const char *word, const GOptionEntry *entry, struct alias *found)
{
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        *found = aliases[i];
        if (strcmp(word, found->word) == 0)
            return true;
    }
    for (; entry->long_name; entry++) {
        bool bare = entry->arg == G_OPTION_ARG_NONE || entry->flags & G_OPTION_FLAG_OPTIONAL_ARG;

        *found = (struct alias){word, entry->long_name, !bare, bare ? nullptr : ""};
        /* GLib would take the program's name for an optional value. */
        if (entry->flags & G_OPTION_FLAG_OPTIONAL_ARG)
            found->start = "";
        if (strcmp(word, entry->long_name) == 0)
            return true;
    }
    return false;
}

/* Adds the option at *cursor to `words`, and moves past it and its values. */
static int respell(GPtrArray *words, char ***cursor, const GOptionEntry *entries, struct error *err)
{
    const char *option = *(*cursor)++, *text = option + (option[1] == '-' ? 2 : 1);
    g_autofree char *word = g_strndup(text, strcspn(text, "="));
    const char *value = text[strlen(word)] ? text + strlen(word) + 1 : nullptr;
    struct alias alias;

    if (text[0] == 'n' && g_ascii_isdigit(text[1])) {
        word[1] = '\0';
        value = text + 1;
    }
    if (!find_alias(word, entries, &alias))
        return errorf(err, "there is no option %.80s; see 'wireup help run'", option);
    if (!alias.name)
        return 0;
    if (value && !alias.start)
        return errorf(err, "%.80s takes no value", word);
    if (!value && alias.values && !(value = *(*cursor)++))
        return errorf(err, "%s needs a value", option);
    bool pair = alias.values == 2 && !strchr(value, '=');
    const char *second = pair ? *(*cursor)++ : "";

    if (!second)
        return errorf(err, "%s needs a name and a value", option);
    g_ptr_array_add(words, g_strconcat("--", alias.name, alias.start ? "=" : nullptr, alias.start,
                                       value ? value : "", pair ? "=" : "", second, nullptr));
    return 0;
}

static int split(GPtrArray *parts, char **at, const GOptionEntry *entries, struct error *err)
{
    do {
        GPtrArray *words = g_ptr_array_new_with_free_func(g_free);

        g_ptr_array_add(parts, words);
        g_ptr_array_add(words, g_strdup("run"));
        while (*at && **at == '-' && strcmp(*at, "--") != 0)
            if (respell(words, &at, entries, err) < 0)
                return -1;
        for (; *at && strcmp(*at, ":") != 0; at++)
            g_ptr_array_add(words, g_strdup(*at));
    } while (*at++);
    return 0;
}

/* Each line is one program's words, quoted as for a shell. */
static int split_file(GPtrArray *parts, const char *path, const GOptionEntry *entries,
                      struct error *err)
{
    g_autofree char *text = lines_load(path, err);

    if (!text)
        return -1;
    g_auto(GStrv) lines = g_regex_split_simple("\r\n|\r|\n", text, G_REGEX_RAW, 0);
    g_autoptr(GString) whole = g_string_new(nullptr);

    for (unsigned i = 0; lines[i]; i++) {
        g_autoptr(GError) error = nullptr;
        g_auto(GStrv) words = nullptr;

        g_string_append(whole, g_strstrip(lines[i]));
        if (*whole->str != '#' && g_str_has_suffix(whole->str, "\\") && lines[i + 1]) {
            whole->str[whole->len - 1] = ' ';
            continue;
        }
        if (whole->len && *whole->str != '#' &&
            (!g_shell_parse_argv(whole->str, nullptr, &words, &error) ||
             split(parts, words, entries, err) < 0))
            return errorf(err, "%s:%u: %s", path, i + 1, error ? error->message : err->text);
        g_string_truncate(whole, 0);
    }
    return 0;
}

GPtrArray *spelling_split(char **argv, const GOptionEntry *entries, struct error *err)
{
    static const char from_file[] = "--configfile=";
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    if (split(parts, argv + 1, entries, err) < 0)
        return nullptr;
    for (guint part = 0; part < parts->len; part++) {
        const GPtrArray *words = parts->pdata[part];

        for (guint i = 1; i < words->len; i++) {
            const char *word = words->pdata[i];

            if (!g_str_has_prefix(word, "--") || strcmp(word, "--") == 0)
                break;
            if (!g_str_has_prefix(word, from_file))
                continue;
            if (part)
                errorf(err, "--configfile must come before the first program");
            if (part || split_file(parts, word + strlen(from_file), entries, err) < 0)
                return nullptr;
        }
    }
    return g_steal_pointer(&parts);
}
