/* Finds the programs in srun's command line, and in a --multi-prog file. srun has accepted both, so
 * nothing here is an error. */
#include "plugins/slurm/launch.h"

#include "mapping/ranges.h"
#include "plugins/slurm/options.h"

#include <string.h>

constexpr uint32_t UNASSIGNED = UINT32_MAX;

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
    g_autofree char *text = nullptr;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, nullptr, nullptr))
        return;
    for (char *at = text; (at = strstr(at, "\\\n"));)
        memset(at, ' ', 2);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *command = g_strstrip(*line), **argv = nullptr;
        const char *ranks = strsep(&command, " \t");

        if (!command || !assign(ranks, programs->len, app_of, count))
            continue;
        g_shell_parse_argv(command, nullptr, &argv, nullptr);
        g_ptr_array_add(programs, argv);
    }
}

static void read_part(char **words, GPtrArray *programs, uint32_t *app_of, uint32_t count)
{
    struct srun_options options = {};
    char **argv = words + srun_options_read(&options, words);

    memset(app_of, 0xff, count * sizeof *app_of);
    if (options.multi_prog && *argv)
        read_multi_prog(*argv, programs, app_of, count);
    if (assign("*", programs->len, app_of, count))
        g_ptr_array_add(programs, g_strdupv(argv));
}

GPtrArray *slurm_programs(char *const *words, const GArray *parts, uint32_t size, uint32_t *app_of)
{
    GPtrArray *programs = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    g_autoptr(GPtrArray) part = g_ptr_array_new();

    words += *words != nullptr;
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
        words += *words != nullptr;
        g_ptr_array_add(part, nullptr);
        read_part((char **)part->pdata, programs, app_of + first, end - first);
    }
    return programs;
}
