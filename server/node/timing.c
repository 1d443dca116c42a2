/* With report=timing, the node tells the coordinator of each milestone as it passes, and the
 * coordinator's clock dates it. So the nodes' clocks need not agree. */
#include "server/node/node.h"

#include "common/base/handoff.h"

struct timing {
    GHashTable *fences; /* key -> how many have begun */
    uint32_t count;
};

struct timing *timing_create(void)
{
    if (!(setting_reports(handoff_setting(SETTING_REPORT)) & REPORT_TIMING))
        return nullptr;
    struct timing *timing = g_new0(struct timing, 1);

    timing->fences =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, nullptr);
    return timing;
}

void timing_mark(struct node *node, enum milestone milestone, uint32_t number, GBytes *key,
                 uint64_t bytes)
{
    if (node->timing)
        link_send(node->coordinator, MESSAGE_MILESTONE,
                  g_variant_new("(yu@ayt)", milestone, number,
                                key ? variant_key(key) : g_variant_new_bytestring(""), bytes));
}

uint32_t timing_enter(struct node *node, GBytes *key)
{
    struct timing *timing = node->timing;

    if (!timing || timing->count == MILESTONE_MOST_FENCES)
        return 0;
    uint32_t turn = GPOINTER_TO_UINT(g_hash_table_lookup(timing->fences, key)) + 1;

    timing->count++;
    g_hash_table_replace(timing->fences, g_bytes_ref(key), GUINT_TO_POINTER(turn));
    timing_mark(node, MILESTONE_FENCE_IN, turn, key, 0);
    return turn;
}
