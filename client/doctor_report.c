/* Prints the doctor's findings. On a node, a finding is a line of four fields between tabs: the
 * node, the verdict, the text and the remedy. */
#include "client/doctor.h"

#include "mapping/hostlist.h"

#include <stdio.h>
#include <string.h>

#define FAULT "FAIL"

static const char *own_node;
static unsigned faults;

static void report(const char *verdict, char *text, const char *remedy)
{
    g_strdelimit(text, "\t\r\n", ' ');
    faults += strcmp(verdict, FAULT) == 0;
    if (own_node)
        printf("%s\t%s\t%s\t%s\n", own_node, verdict, text, remedy);
    else
        printf("%-4s  %s%s%s\n", verdict, text, *remedy ? "\n      To mend it: " : "", remedy);
    fflush(stdout);
}

static void G_GNUC_PRINTF(3, 0)
    report_formatted(const char *verdict, const char *remedy, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);

    report(verdict, text, remedy);
}

void doctor_pass(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted("ok", "", format, args);
    va_end(args);
}

void doctor_note(const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted("note", "", format, args);
    va_end(args);
}

void doctor_fault(const char *remedy, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    report_formatted(FAULT, remedy, format, args);
    va_end(args);
}

void doctor_speak_for(const char *node)
{
    own_node = node;
}

unsigned doctor_fault_count(void)
{
    return faults;
}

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
    report(fields[0], text, fields[2]);
}

unsigned doctor_merge(const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    g_autoptr(GHashTable) nodes_of =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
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
