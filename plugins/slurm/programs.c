/* Finds the programs in srun's command line, and in a --multi-prog file. srun has accepted both, so
 * nothing here is an error. */
#include "plugins/slurm/launch.h"

#include "mapping/ranges.h"

#include <string.h>

#define UNASSIGNED UINT32_MAX

/* Options that do not take the next word as their value, in any release. */
static const char short_switches[] = "EHOQVXZhlsuv", short_optional[] = "IKk";
static const char *const long_switches[] = {"async",
                                            "bcast",
                                            "compress",
                                            "consolidate-segments",
                                            "contiguous",
                                            "debugger-test",
                                            "disable-status",
                                            "exact",
                                            "exclusive",
                                            "external-launcher",
                                            "hold",
                                            "immediate",
                                            "interactive",
                                            "kill-on-bad-exit",
                                            "label",
                                            "multi-prog",
                                            "nice",
                                            "no-allocate",
                                            "no-kill",
                                            "oom-kill-step",
                                            "overcommit",
                                            "overlap",
                                            "oversubscribe",
                                            "preserve-env",
                                            "propagate",
                                            "pty",
                                            "quiet",
                                            "quit-on-interrupt",
                                            "reboot",
                                            "resv-ports",
                                            "send-libs",
                                            "spread-job",
                                            "spread-segments",
                                            "stepmgr",
                                            "unbuffered",
                                            "use-min-nodes",
                                            "verbose",
                                            "wait-for-children",
                                            "whole",
                                            "wireup-oversubscribe",
                                            "wireup-verbose",
                                            "x11"};

static bool takes_next_word(const char *option)
{
    if (option[1] != '-') {
        const char *letter = option + 1 + strspn(option + 1, short_switches);
        return *letter && !letter[1] && !strchr(short_optional, *letter);
    }
    /* srun accepts any unambiguous start of a name, but --wait is an option of its own. */
    for (size_t i = 0; i < G_N_ELEMENTS(long_switches); i++)
        if (g_str_has_prefix(long_switches[i], option + 2) && strcmp(option, "--wait") != 0)
            return false;
    return !strchr(option, '=');
}

static bool is_multi_prog(const char *word)
{
    return strlen(word) > strlen("--m") && g_str_has_prefix("--multi-prog", word);
}

/* Returns where the program starts among one part's words. */
static char **skip_options(char **words, bool *multi_prog)
{
    for (; *words && **words == '-'; words++) {
        *multi_prog |= is_multi_prog(*words);
        /* A SPANK plugin's switch is unknown here, but a value is never the last word. */
        if (takes_next_word(*words) && words[1] && words[2] && !g_str_has_prefix(words[1], "--"))
            words++;
    }
    return words;
}

static bool assign(const char *ranks, uint32_t app, uint32_t *app_of, uint32_t count)
{
    uint64_t low = 0, high = count - 1;
    bool used = false, all = strcmp(ranks, "*") == 0;

    while (all || ranges_scan(&ranks, UINT32_MAX, &low, &high)) {
        for (uint64_t rank = low; rank <= high && rank < count; rank++) {
            used |= app_of[rank] == UNASSIGNED;
            app_of[rank] = MIN(app_of[rank], app);
        }
        if (all || *ranks++ != ',')
            break;
    }
    return used;
}

/* Each line that is the first to name some rank is a program. */
static void read_multi_prog(const char *path, GPtrArray *programs, uint32_t *app_of, uint32_t count)
{
    g_autofree char *text = NULL;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    for (char *at = text; (at = strstr(at, "\\\n"));)
        memset(at, ' ', 2);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *command = g_strstrip(*line), **argv = NULL;
        const char *ranks = strsep(&command, " \t");

        if (!command || !assign(ranks, programs->len, app_of, count))
            continue;
        g_shell_parse_argv(command, NULL, &argv, NULL);
        g_ptr_array_add(programs, argv);
    }
}

static void read_part(char **words, GPtrArray *programs, uint32_t *app_of, uint32_t count)
{
    bool multi_prog = false;
    char **argv = skip_options(words, &multi_prog);

    memset(app_of, 0xff, count * sizeof *app_of);
    if (multi_prog && *argv)
        read_multi_prog(*argv, programs, app_of, count);
    if (assign("*", programs->len, app_of, count))
        g_ptr_array_add(programs, g_strdupv(argv));
}

GPtrArray *slurm_programs(char *const *words, const GArray *parts, uint32_t size, uint32_t *app_of)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GPtrArray) part = g_ptr_array_new();

    words += *words != NULL;
    for (guint i = 0; i < parts->len; i++) {
        uint32_t first = g_array_index(parts, uint32_t, i);
        uint32_t end = i + 1 < parts->len ? g_array_index(parts, uint32_t, i + 1) : size;

        /* With --het-group=0,1 one command line serves several parts, and is one program. */
        if (!*words && programs->len == 1) {
            memset(app_of + first, 0, (end - first) * sizeof *app_of);
            continue;
        }
        g_ptr_array_set_size(part, 0);
        for (; *words && (parts->len == 1 || strcmp(*words, ":") != 0); words++)
            g_ptr_array_add(part, *words);
        words += *words != NULL;
        g_ptr_array_add(part, NULL);
        read_part((char **)part->pdata, programs, app_of + first, end - first);
    }
    return programs;
}
