/* Has each node of an allocation check itself, and reports each finding once. */
#include "client/doctor.h"

#include "client/command.h"
#include "mapping/hostlist.h"

#include <string.h>

/* Sorts n9 before n10, so that the names fold. */
static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

static void report_for_nodes(const char *finding, GPtrArray *nodes)
{
    g_auto(GStrv) fields = g_strsplit(finding, "\t", 3);

    if (g_strv_length(fields) < 3)
        return;
    g_ptr_array_sort(nodes, compare_names);
    g_autofree char *list = hostlist_fold((const char **)nodes->pdata, nodes->len);
    g_autofree char *text = g_strdup_printf("%s: %s", list, fields[1]);
    finding_report(fields[0], text, fields[2]);
}

/* Returns how many nodes there were. */
static unsigned merge(const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    g_autoptr(GHashTable) nodes_of =
        g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) findings = g_ptr_array_new();

    for (char **line = lines; *line; line++) {
        char *finding = *line, *node = strsep(&finding, "\t");

        if (!finding)
            continue;
        if (!g_hash_table_contains(nodes_of, finding)) {
            g_hash_table_insert(nodes_of, finding, g_ptr_array_new());
            g_ptr_array_add(findings, finding);
        }
        g_ptr_array_add(g_hash_table_lookup(nodes_of, finding), node);
        g_hash_table_add(nodes, node);
    }
    for (guint i = 0; i < findings->len; i++)
        report_for_nodes(findings->pdata[i], g_hash_table_lookup(nodes_of, findings->pdata[i]));
    return g_hash_table_size(nodes);
}

void doctor_nodes(const char *const *launcher, unsigned count)
{
    g_auto(trial_t) survey =
        trial_run(launcher, (const char *[]){command_self(), "doctor", "--node", nullptr});
    unsigned heard = merge(survey.output);

    if (heard < count)
        finding_fault("install wireup at the same path on every node",
                      "%u of %u nodes did not run %s: %s", count - heard, count, command_self(),
                      survey.complaint);
}
