/* With on-failure=notify, collectives finish among the living. libpmix cannot be told reliably to
 * stop counting a rank, least of all one that never connected. So when a living rank enters a
 * collective, the daemon repeats its request in the name of each dead local member. */
#include "plugins/pmix/server/line.h"

#include "common/key.h"

struct series {
    GBytes *request; /* the latest */
    const struct line *from;
    GArray *members;
    uint64_t most;
    uint64_t entered[]; /* by local rank */
};

static GHashTable *all_series; /* by key */

static void catch_up(void *, void *value, void *)
{
    struct series *series = value;

    for (uint32_t i = 0; i < server->step->task_count; i++) {
        struct client *client = &server->clients[i];

        if (!client->ended || series->entered[i] >= series->most ||
            !key_ranks_have(series->members, server->step->tasks[i].rank))
            continue;
        struct line *line =
            client->lines.head ? client->lines.head->data : line_imitate(series->from, i);
        if (!line)
            return;
        for (; series->entered[i] < series->most; series->entered[i]++)
            line_inject(line, series->request);
    }
}

void standin_note(const struct line *line, const struct pending *pending, const char *body,
                  size_t length)
{
    const struct step *step = server->step;

    if (!step->survive)
        return;
    g_autoptr(GBytes) key = key_create(&pending->collective, step->name, step->size);
    if (!all_series)
        all_series = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    struct series *series = g_hash_table_lookup(all_series, key);
    if (!series) {
        series = g_malloc0(sizeof *series + step->task_count * sizeof *series->entered);
        series->members = key_ranks(key, step->name, step->size);
        g_hash_table_insert(all_series, g_bytes_ref(key), series);
    }
    if (++series->entered[line->local] <= series->most)
        return;
    series->most++;
    g_clear_pointer(&series->request, g_bytes_unref);
    series->request = g_bytes_new(body, length);
    series->from = line;
    catch_up(nullptr, series, nullptr);
}

void standin_catch_up(void)
{
    if (all_series)
        g_hash_table_foreach(all_series, catch_up, nullptr);
}
