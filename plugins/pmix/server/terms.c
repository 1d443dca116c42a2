#include "plugins/pmix/server/server.h"

#include <string.h>

struct server *server;

pmix_status_t status_to_pmix(enum status status)
{
    static const pmix_status_t statuses[] = {
        [STATUS_OK] = PMIX_SUCCESS,
        [STATUS_NOT_FOUND] = PMIX_ERR_NOT_FOUND,
        [STATUS_EXISTS] = PMIX_ERR_DUPLICATE_KEY,
        [STATUS_TIMEOUT] = PMIX_ERR_TIMEOUT,
        [STATUS_UNREACHABLE] = PMIX_ERR_UNREACH,
        [STATUS_INVALID] = PMIX_ERR_BAD_PARAM,
        [STATUS_FAILED] = PMIX_ERROR,
    };

    return statuses[status];
}

uint32_t local_of(pmix_rank_t rank)
{
    const struct step *step = server->step;

    if (rank >= step->size || map_node_of(step->map, rank) != step->node)
        return UINT32_MAX;
    return map_local_rank(step->map, rank);
}

const pmix_value_t *info_find(const pmix_info_t *info, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(info[i].key, key) == 0)
            return &info[i].value;
    return nullptr;
}

const char *info_string(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    return value && value->type == PMIX_STRING ? value->data.string : nullptr;
}

bool info_flag(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    return value && (value->type == PMIX_UNDEF || (value->type == PMIX_BOOL && value->data.flag));
}

/* Clients do not agree with the standard, or each other, on the types of these. */
unsigned info_number(const pmix_info_t *info, size_t count, const char *key)
{
    const pmix_value_t *value = info_find(info, count, key);

    switch (value ? value->type : PMIX_UNDEF) {
    case PMIX_INT:
    case PMIX_INT32:
    case PMIX_UINT:
    case PMIX_UINT32:
        return MAX(value->data.int32, 0);
    case PMIX_INT64:
    case PMIX_UINT64:
    case PMIX_SIZE:
        return CLAMP(value->data.int64, 0, G_MAXINT32);
    default:
        return 0;
    }
}

static bool is_whole_step(const pmix_proc_t *procs, size_t count)
{
    bool wildcard = false, in_order = count == server->step->size;

    for (size_t i = 0; i < count; i++) {
        if (strcmp(procs[i].nspace, server->step->name) != 0)
            return false;
        wildcard |= procs[i].rank == PMIX_RANK_WILDCARD;
        in_order &= procs[i].rank == i;
    }
    return wildcard || in_order;
}

struct collective collective_describe(enum collective_kind kind, const char *tag,
                                      const pmix_proc_t *procs, size_t count,
                                      const pmix_info_t *info, size_t info_count)
{
    bool whole_step = is_whole_step(procs, count);
    struct member *members = g_new(struct member, count = whole_step ? 0 : count);

    for (size_t i = 0; i < count; i++)
        members[i] = (struct member){
            procs[i].nspace, procs[i].rank == PMIX_RANK_WILDCARD ? RANK_ALL : procs[i].rank};
    return (struct collective){kind,
                               tag,
                               members,
                               count,
                               info_flag(info, info_count, PMIX_COLLECT_DATA),
                               info_number(info, info_count, PMIX_TIMEOUT),
                               nullptr};
}

bool collective_includes(const struct collective *collective, uint32_t rank)
{
    for (size_t i = 0; i < collective->member_count; i++)
        if ((collective->members[i].rank == rank || collective->members[i].rank == RANK_ALL) &&
            strcmp(collective->members[i].job, server->step->name) == 0)
            return true;
    return !collective->member_count;
}
