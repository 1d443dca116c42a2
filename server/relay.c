#include "server/relay.h"

GVariant *relay_args(GBytes *key, bool collects)
{
    return g_variant_new("(@ayb)", variant_key(key), collects);
}

GBytes *relay_key(const struct message *collect)
{
    g_autoptr(GVariant) key = g_variant_get_child_value(collect->args, 0);

    return g_variant_get_data_as_bytes(key);
}

struct fence_answer relay_answer(const struct message *reply)
{
    return (struct fence_answer){reply->status, reply->data, reply->remaining,
                                 g_variant_get_uint64(reply->args)};
}

void relay_reply(void *request, const struct fence_answer *answer)
{
    request_reply_part(request, &(struct message){.status = answer->status,
                                                  .remaining = answer->remaining,
                                                  .args = g_variant_new_uint64(answer->context),
                                                  .data = answer->data});
}

bool relay_collects(const struct message *collect)
{
    gboolean collects;

    g_variant_get_child(collect->args, 1, "b", &collects);
    return collects;
}
