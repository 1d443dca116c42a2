/* A view as a table of text. */
#include "client/map_view.h"

#include <string.h>

enum {
    COLUMN_RANK,
    COLUMN_PROGRAM,
    COLUMN_CPUS,
    COLUMN_DEVICE,
    COLUMN_CORES,
    COLUMNS
};

static void add_cells(GPtrArray *cells, const struct view *view, const struct view_row *row)
{
    g_ptr_array_add(cells, g_strdup(row->ranks));
    g_ptr_array_add(cells, view->programs->len ? g_strdup_printf("%u", row->app) : nullptr);
    g_ptr_array_add(cells, g_strdup(row->list ? row->list : "not bound"));
    g_ptr_array_add(cells, g_strdup(row->device));
    g_ptr_array_add(cells, row->cpus ? machine_picture(view->machine, row->cpus) : nullptr);
}

/* A column of no width is left out. */
static void write_line(GString *out, const char *const *cells, const int *widths)
{
    for (int column = 0; column < COLUMNS; column++)
        if (widths[column])
            g_string_append_printf(out, "  %-*s", widths[column],
                                   cells[column] ? cells[column] : "");
    while (out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

static void write_group(GString *out, const struct view *view, const struct view_group *group)
{
    static const char *const headings[COLUMNS] = {"RANK", "PROGRAM", "CPUS", "NEAR", "CORES"};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    int widths[COLUMNS] = {};

    for (guint i = 0; i < group->rows->len; i++)
        add_cells(cells, view, &g_array_index(group->rows, struct view_row, i));
    for (guint i = 0; i < cells->len; i++) {
        if (!cells->pdata[i])
            continue;
        int width = (int)MAX(strlen(cells->pdata[i]), strlen(headings[i % COLUMNS]));

        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], width);
    }
    g_string_append_printf(out, "\n%s\n", group->title);
    write_line(out, headings, widths);
    for (guint i = 0; i < cells->len; i += COLUMNS)
        write_line(out, (const char *const *)cells->pdata + i, widths);
}

void view_write_table(GString *out, const struct view *view)
{
    g_string_append_printf(out, "%s %s\n", view->title, view->hardware);
    for (guint i = 0; i < view->programs->len; i++)
        g_string_append_printf(out, "%s\n", (char *)view->programs->pdata[i]);
    for (guint i = 0; i < view->groups->len; i++)
        write_group(out, view, &g_array_index(view->groups, struct view_group, i));
}
