/* libwireup, with the backend that it chooses. */
#include "common/wireup.h"
#include "tests/bench/clients/exchange.h"

static wireup_t *w;

static void check(int status)
{
    require(status == WIREUP_OK, status == WIREUP_OK ? "" : wireup_error());
}

void start(void)
{
    check(wireup_init(0, &w));
    rank = wireup_rank(w);
    size = wireup_size(w);
}

void put(const char *key, const char *value)
{
    check(wireup_store(w, wireup_self(w), key, wireup_string(value), WIREUP_GLOBAL));
}

void fence(void)
{
    check(wireup_commit(w));
    check(wireup_fence(w));
}

void get(int owner, const char *key, char *value, int capacity)
{
    wireup_value_t found;

    check(wireup_fetch(w, wireup_peer(owner), key, WIREUP_STRING, &found));
    snprintf(value, capacity, "%s", found.as.string);
    wireup_value_free(&found);
}

void finish(void)
{
    check(wireup_finalize(w));
}
