/* Joins the fence engine to links: a call to collect is a party, and a full round can be a call. */
#ifndef WIREUP_SERVER_RELAY_H
#define WIREUP_SERVER_RELAY_H

#include "common/fence.h"
#include "server/link.h"

GVariant *relay_args(GBytes *key, bool collects);
GBytes *relay_key(const struct message *collect); /* a new reference */
bool relay_collects(const struct message *collect);
struct fence_answer relay_answer(const struct message *reply);

/* A fence_answer_fn whose argument is a struct request. */
void relay_reply(void *request, const struct fence_answer *answer);

#endif
