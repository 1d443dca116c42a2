/* Ranks of one node that are alike make one row, and rows that others wait for come first. */
#include "client/ps.h"

#include "common/base/settings.h"
#include "common/json.h"
#include "mapping/map.h"
#include "mapping/ranges.h"
#include "server/message.h"

#include <string.h>

struct row {
    const char *step;
    char *node, *program;
    const char *protocol, *state;
    bool late;
    GArray *ranks, *pids;
};

static void row_destroy(void *arg)
{
    struct row *row = arg;

    g_free(row->node);
    g_free(row->program);
    g_array_unref(row->ranks);
    g_array_unref(row->pids);
    g_free(row);
}

static int compare_rows(const void *a, const void *b)
{
    return (*(struct row *const *)b)->late - (*(struct row *const *)a)->late;
}

static GPtrArray *fold(GVariant *step)
{
    static const char *const states[] = {"starting", "running", "fence", "finalized", "exited"};
    GPtrArray *rows = g_ptr_array_new_with_free_func(row_destroy);
    g_autoptr(GHashTable) alike = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(Map) map = variant_map(step, 1);
    g_autoptr(GVariantIter) ranks = nullptr;
    const char *name, *program;
    uint8_t dialect, state;
    uint32_t rank, pid;
    gboolean late;

    g_variant_get(step, "(^&ayva" SURVEY_RANK ")", &name, nullptr, &ranks);
    while (map && g_variant_iter_next(ranks, "(ui^&ayyyb)", &rank, &pid, &program, &dialect, &state,
                                      &late)) {
        if (rank >= map_size(map) || state > RANK_EXITED || dialect > DIALECT_PMIX)
            continue;
        uint32_t node = map_node_of(map, rank);
        char *likeness = g_strdup_printf("%u %u %u %d %s", node, dialect, state, late, program);
        struct row *row = g_hash_table_lookup(alike, likeness);

        if (!row) {
            row = g_new(struct row, 1);
            *row = (struct row){name,
                                g_strdup(map_node_name(map, node)),
                                g_strdup(program),
                                dialect ? dialect_name(dialect) : "",
                                states[state],
                                late,
                                g_array_new(FALSE, FALSE, sizeof rank),
                                g_array_new(FALSE, FALSE, sizeof pid)};
            g_ptr_array_add(rows, row);
        }
        g_hash_table_insert(alike, likeness, row);
        g_array_append_val(row->ranks, rank);
        if (pid)
            g_array_append_val(row->pids, pid);
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

static char *fold_numbers(const GArray *numbers)
{
    return ranges_fold((const uint32_t *)(void *)numbers->data, numbers->len);
}

static void add_cells(GPtrArray *cells, const struct row *row)
{
    char *texts[] = {
        g_strdup(row->step),     fold_numbers(row->ranks),
        g_strdup(row->node),     g_strescape(row->program, nullptr),
        g_strdup(row->protocol), g_strconcat(row->state, row->late ? ", awaited" : "", nullptr),
        fold_numbers(row->pids)};

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_ptr_array_add(cells, texts[i]);
}

char *ps_table(const GPtrArray *steps)
{
    static const char *const titles[] = {"STEP",     "RANKS", "NODE", "PROGRAM",
                                         "PROTOCOL", "STATE", "PIDS"};
    enum {
        COLUMNS = G_N_ELEMENTS(titles)
    };
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    GString *out = g_string_new(nullptr);
    int widths[COLUMNS] = {};

    for (size_t i = 0; i < COLUMNS; i++)
        g_ptr_array_add(cells, g_strdup(titles[i]));
    for (guint s = 0; s < steps->len; s++) {
        g_autoptr(GPtrArray) rows = fold(steps->pdata[s]);

        for (guint r = 0; r < rows->len; r++)
            add_cells(cells, rows->pdata[r]);
    }
    for (guint i = 0; i < cells->len; i++)
        widths[i % COLUMNS] = MAX(widths[i % COLUMNS], (int)strlen(cells->pdata[i]) + 2);
    for (guint i = 0; i < cells->len; i++) {
        const char *text = cells->pdata[i];
        bool last = i % COLUMNS == COLUMNS - 1;

        g_string_append_printf(out, "%-*s%s", last ? 0 : widths[i % COLUMNS], *text ? text : "-",
                               last ? "\n" : "");
    }
    return g_string_free(out, FALSE);
}

static void add_field(GString *out, const char *name, const char *value)
{
    g_string_append_printf(out, "\"%s\":", name);
    json_append_string(out, value);
    g_string_append_c(out, ',');
}

static void add_row(GString *out, const struct row *row)
{
    g_autofree char *ranks = fold_numbers(row->ranks);

    add_field(out, "ranks", ranks);
    add_field(out, "node", row->node);
    add_field(out, "program", row->program);
    add_field(out, "protocol", row->protocol);
    add_field(out, "state", row->state);
    g_string_append_printf(out, "\"late\":%s,\"pids\":[", row->late ? "true" : "false");
    for (guint i = 0; i < row->pids->len; i++)
        g_string_append_printf(out, i ? ",%u" : "%u", g_array_index(row->pids, uint32_t, i));
    g_string_append(out, "]}");
}

char *ps_json(const GPtrArray *steps)
{
    GString *out = g_string_new("{\"steps\":[");

    for (guint s = 0; s < steps->len; s++) {
        g_autoptr(GPtrArray) rows = fold(steps->pdata[s]);
        const char *name;

        g_variant_get_child(steps->pdata[s], 0, "^&ay", &name);
        g_string_append(out, s ? ",{" : "{");
        add_field(out, "step", name);
        g_string_append(out, "\"ranks\":[");
        for (guint r = 0; r < rows->len; r++) {
            g_string_append(out, r ? ",{" : "{");
            add_row(out, rows->pdata[r]);
        }
        g_string_append(out, "]}");
    }
    return g_string_free(g_string_append(out, "]}\n"), FALSE);
}
