/* libpmix. */
#include "tests/bench/clients/exchange.h"

#include <pmix.h>

static pmix_proc_t self, *members;
static size_t member_count;
static bool names, collect, uncommitted;

void start(void)
{
    bool subset = mode_is("subset");
    pmix_value_t *value;
    pmix_proc_t all;

    names = mode_is("names");
    collect = !names && !mode_is("direct");
    require(PMIx_Init(&self, nullptr, 0) == PMIX_SUCCESS, "PMIx_Init");
    rank = (int)self.rank;
    PMIX_LOAD_PROCID(&all, self.nspace, PMIX_RANK_WILDCARD);
    require(PMIx_Get(&all, PMIX_JOB_SIZE, nullptr, 0, &value) == PMIX_SUCCESS, "reading the size");
    size = (int)value->data.uint32;
    PMIX_VALUE_RELEASE(value);
    member_count = subset ? size / 2 : 1;
    members = calloc(member_count, sizeof *members);
    require(members, "calloc");
    for (size_t i = 0; i < member_count; i++)
        PMIX_LOAD_PROCID(&members[i], self.nspace, subset ? 2 * i + rank % 2 : PMIX_RANK_WILDCARD);
}

void put(const char *key, const char *value)
{
    pmix_info_t info = {.value = {.type = PMIX_STRING, .data.string = (char *)value}};

    if (names) {
        PMIX_LOAD_KEY(info.key, key);
        require(PMIx_Publish(&info, 1) == PMIX_SUCCESS, "PMIx_Publish");
    } else {
        require(PMIx_Put(PMIX_GLOBAL, key, &info.value) == PMIX_SUCCESS, "PMIx_Put");
        uncommitted = true;
    }
}

void fence(void)
{
    pmix_info_t info = {.key = PMIX_COLLECT_DATA,
                        .value = {.type = PMIX_BOOL, .data.flag = collect}};

    require(!uncommitted || PMIx_Commit() == PMIX_SUCCESS, "PMIx_Commit");
    uncommitted = false;
    require(PMIx_Fence(members, member_count, &info, 1) == PMIX_SUCCESS, "PMIx_Fence");
}

static void look_up(const char *key, char *value, int capacity)
{
    pmix_pdata_t found;

    PMIX_PDATA_CONSTRUCT(&found);
    PMIX_LOAD_KEY(found.key, key);
    require(PMIx_Lookup(&found, 1, nullptr, 0) == PMIX_SUCCESS, "PMIx_Lookup");
    snprintf(value, capacity, "%s", found.value.data.string);
    PMIX_PDATA_DESTRUCT(&found);
}

void get(int owner, const char *key, char *value, int capacity)
{
    pmix_value_t *found;
    pmix_proc_t peer;

    if (names) {
        look_up(key, value, capacity);
        return;
    }
    PMIX_LOAD_PROCID(&peer, self.nspace, owner);
    require(PMIx_Get(&peer, key, nullptr, 0, &found) == PMIX_SUCCESS, "PMIx_Get");
    snprintf(value, capacity, "%s", found->data.string);
    PMIX_VALUE_RELEASE(found);
}

void finish(void)
{
    require(PMIx_Finalize(nullptr, 0) == PMIX_SUCCESS, "PMIx_Finalize");
}

void give_up(void)
{
    PMIx_Abort(42, "as planned", nullptr, 0);
}
