/* The pmix backend: each page of the journal is a PMIx byte object, and a fence collects them. */
#include "common/lib/db.h"

#include "common/base/attach.h"
#include "common/lib/journal.h"
#include "common/lib/patience.h"
#include "common/lib/status.h"
#include "plugins/library.h"
#include "plugins/pmix/link.h"

#include <string.h>

enum {
    PAGE_SIZE_MAX = 256 * 1024, /* libpmix 4 keeps values in shared segments of 4 MiB */
    SEAL_TIMEOUT = 60,
    SEAL_RETRY_MS = 10000,
};

/* No fence brings a connected job's pages, and a get that waits for a page that does not exist
 * never returns. So on connecting each rank commits a seal. A get that waits for the seal brings
 * all that rank's pages along. */
static pthread_mutex_t seals_lock = PTHREAD_MUTEX_INITIALIZER;
static GHashTable *seals; /* job -> key */

/* This is one of a script's commands, under a server other than wireup. */
static bool clients_leave;

/* Across nodes, an immediate get does not find what PRRTE's fence should have brought. There each
 * rank commits a mark before each fence, and the last one's serves as a seal for the rank's own
 * job. */
static unsigned marked_fences;

static char *fence_mark(unsigned number)
{
    return g_strdup_printf(DB_RESERVED "fence.%u", number);
}

static int find_mark(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value;
    pmix_status_t status =
        pmix_link_get(pmix_link_proc(nullptr, rank), key, PMIX_IMMEDIATE, &value);

    pmix_link_free(value);
    return pmix_link_status(status, "fence");
}

/* A script's earlier commands have fenced too. */
static unsigned count_own_marks(void)
{
    for (unsigned count = 0;; count++) {
        g_autofree char *key = fence_mark(count);

        if (find_mark(pmix_link.self.rank, key) != WIREUP_OK)
            return count;
    }
}

static int pmix_priority(const void *context, struct error *err)
{
    if (((const struct discovery *)context)->plugin == &discovery_pmix)
        return 60;
    errorf(err, "discovery has not found a PMIx server");
    return CHOICE_UNUSABLE;
}

static int pmix_open(const struct discovery *d)
{
    g_autofree char *wireups = g_strconcat(d->me.job, ":", nullptr);
    const char *marker = discovery_get(d, ATTACH_MARKER);

    clients_leave = d->repeats && !(marker && g_str_has_prefix(marker, wireups));
    marked_fences = clients_leave ? count_own_marks() : 0;
    seals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return WIREUP_OK;
}

static void pmix_close(void)
{
    g_clear_pointer(&seals, g_hash_table_unref);
}

static size_t pmix_page_size(void)
{
    return PAGE_SIZE_MAX;
}

static int put(const char *name, pmix_value_t value)
{
    pmix_key_t key = {};

    g_strlcpy(key, name, sizeof key);
    return pmix_link_status(pmix_link.Put(PMIX_GLOBAL, key, &value), "commit");
}

static char *page_key(uint32_t number)
{
    return g_strdup_printf(DB_RESERVED "page.%u", number);
}

static int pmix_put_page(int, uint32_t number, const uint8_t *bytes, size_t size)
{
    g_autofree char *key = page_key(number);

    return put(key, (pmix_value_t){.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, size}});
}

static int pmix_flush(void)
{
    return pmix_link_status(pmix_link.Commit(), "commit");
}

static int commit_mark(const char *key)
{
    int status = put(key, (pmix_value_t){.type = PMIX_BOOL, .data.flag = true});

    return status ? status : pmix_flush();
}

int pmix_db_seal(const char *job, const char *token)
{
    g_autofree char *key = g_strconcat(DB_RESERVED "seal.", token, nullptr);

    pthread_mutex_lock(&seals_lock);
    g_hash_table_replace(seals, g_strdup(job), g_strdup(key));
    pthread_mutex_unlock(&seals_lock);
    return commit_mark(key);
}

void pmix_db_unseal(const char *job)
{
    pthread_mutex_lock(&seals_lock);
    g_hash_table_remove(seals, job);
    pthread_mutex_unlock(&seals_lock);
}

static int await_seal(const pmix_proc_t *proc, uint32_t page)
{
    pmix_info_t timeout = pmix_link_flag(PMIX_TIMEOUT);
    pmix_value_t *value = nullptr;

    pthread_mutex_lock(&seals_lock);
    g_autofree char *key = g_strdup(page == 0 ? g_hash_table_lookup(seals, proc->nspace) : nullptr);

    if (marked_fences && pmix_link_is_prrtes() && strcmp(proc->nspace, pmix_link.self.nspace) == 0)
        key = fence_mark(marked_fences - 1);
    pthread_mutex_unlock(&seals_lock);
    if (!key)
        return WIREUP_OK;
    timeout.value = (pmix_value_t){.type = PMIX_INT, .data.integer = SEAL_TIMEOUT};
    struct patience patience = patience_start(SEAL_RETRY_MS);
    pmix_status_t status;

    /* The seal was committed before the connect, but across nodes Open MPI 4's mpirun may
     * answer the first gets with an error. */
    do
        status = pmix_link.Get(proc, key, &timeout, 1, &value);
    while (status != PMIX_SUCCESS && patience_wait(&patience));
    pmix_link_free(value);
    return pmix_link_status(status, "reach another rank's keys") ? WIREUP_ERR_FAILED : WIREUP_OK;
}

static int pmix_get_page(wireup_proc_t owner, uint32_t number, GByteArray *page)
{
    pmix_proc_t proc = pmix_link_proc(owner.job, owner.rank);
    g_autofree char *key = page_key(number);
    pmix_value_t *value = nullptr;
    int status = await_seal(&proc, number);

    if (status == WIREUP_OK)
        status = pmix_link_status(pmix_link_get(proc, key, PMIX_IMMEDIATE, &value), "fetch");
    g_byte_array_set_size(page, 0);
    if (status == WIREUP_OK && value->type == PMIX_BYTE_OBJECT)
        g_byte_array_append(page, (guint8 *)value->data.bo.bytes, value->data.bo.size);
    pmix_link_free(value);
    return status;
}

/* When a client leaves, even in good order, a libpmix server stops counting its rank in any fence
 * that is under way, and releases the others early. A script's ranks come and go, so none of them
 * may enter before all on its node are in the process that will fence. */
static int await_neighbours(const GArray *peers, const char *key)
{
    int status = WIREUP_OK;

    for (guint i = 0; status == WIREUP_OK && peers && i < peers->len; i++) {
        struct patience patience = patience_start(WIREUP_FOREVER);

        do
            status = find_mark(g_array_index(peers, uint32_t, i), key);
        while (status == WIREUP_ERR_NOT_FOUND && patience_wait(&patience));
    }
    return status;
}

static int fence_among(const pmix_proc_t *procs, size_t count)
{
    pmix_info_t collect = pmix_link_flag(PMIX_COLLECT_DATA);

    return pmix_link_status(pmix_link.Fence(procs, count, &collect, 1), "fence");
}

/* Open MPI 5's mpirun may also take a client that leaves quickly for dead, and then leaves its rank
 * out of later fences unless they list it. Across nodes, other servers hang on such a list. */
static int fence_script(const pmix_proc_t *all, const char *mark)
{
    g_autoptr(GArray) peers = pmix_link_local_peers();
    int size = pmix_link_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE);
    int status = await_neighbours(peers, mark);

    if (status != WIREUP_OK || !peers || (int)peers->len != size)
        return status ? status : fence_among(all, 1);
    g_autofree pmix_proc_t *ranks = g_new(pmix_proc_t, size);

    for (int rank = 0; rank < size; rank++)
        ranks[rank] = pmix_link_proc(nullptr, rank);
    return fence_among(ranks, size);
}

static int pmix_fence(void)
{
    pmix_proc_t all = pmix_link_proc(nullptr, PMIX_RANK_WILDCARD);

    if (!clients_leave && !pmix_link_is_prrtes())
        return fence_among(&all, 1);
    g_autofree char *mark = fence_mark(marked_fences);
    int status = commit_mark(mark);

    if (status == WIREUP_OK)
        status = clients_leave ? fence_script(&all, mark) : fence_among(&all, 1);
    pthread_mutex_lock(&seals_lock);
    marked_fences += status == WIREUP_OK;
    pthread_mutex_unlock(&seals_lock);
    return status;
}

static wireup_value_t convert(const pmix_value_t *value)
{
    switch (value->type) {
    case PMIX_BOOL:
        return wireup_uint(value->data.flag);
    case PMIX_UINT8:
        return wireup_uint(value->data.uint8);
    case PMIX_UINT16:
        return wireup_uint(value->data.uint16);
    case PMIX_UINT:
    case PMIX_UINT32:
    case PMIX_PROC_RANK:
        return wireup_uint(value->data.uint32);
    case PMIX_SIZE:
        return wireup_uint(value->data.size);
    case PMIX_UINT64:
        return wireup_uint(value->data.uint64);
    case PMIX_INT:
    case PMIX_INT32:
    case PMIX_PID:
        return wireup_int(value->data.int32);
    case PMIX_INT64:
        return wireup_int(value->data.int64);
    case PMIX_DOUBLE:
        return wireup_float(value->data.dval);
    case PMIX_STRING:
        return wireup_string(value->data.string ? value->data.string : "");
    case PMIX_BYTE_OBJECT:
        return wireup_bytes(value->data.bo.bytes, value->data.bo.size);
    default:
        return (wireup_value_t){WIREUP_ANY, 0, {}};
    }
}

/* A key that is in no journal may be the launcher's, or one that a peer gave to PMIx itself. */
static int fetch_native(struct db *db, const struct query *query)
{
    pmix_proc_t proc = pmix_link_proc(query->proc.job, query->proc.rank);
    const char *how =
        g_str_has_prefix(query->key, "pmix.") ? pmix_link_how_for_facts(proc.rank) : PMIX_IMMEDIATE;
    pmix_value_t *native;

    if (query->proc.job != db->discovery->me.job || strlen(query->key) > WIREUP_KEY_MAX ||
        !*query->key || pmix_link_get(proc, query->key, how, &native) != PMIX_SUCCESS)
        return WIREUP_ERR_NOT_FOUND;
    wireup_value_t value = convert(native);

    /* Another thread may have fetched it meanwhile, and have been lent that copy. */
    pthread_mutex_lock(&db->transfer);
    bool found = cache_query(db->cache, query, true);

    if (!found) {
        cache_learn(db->cache, query->proc, query->key, &value, WIREUP_GLOBAL);
        found = cache_query(db->cache, query, true);
    }
    pthread_mutex_unlock(&db->transfer);
    pmix_link_free(native);
    return found ? WIREUP_OK : WIREUP_ERR_NOT_FOUND;
}

static int pmix_fetch(struct db *db, const struct query *query)
{
    int status = journal_fetch(db, query);

    return status == WIREUP_ERR_NOT_FOUND ? fetch_native(db, query) : status;
}

static bool pmix_log(const char *line)
{
    pmix_info_t message = pmix_link_text(PMIX_LOG_STDERR, line);

    /* Slurm's server says yes, and prints the line where nobody sees it. PRRTE's prints it twice.
     */
    return !pmix_link_is_slurms() && !pmix_link_is_prrtes() &&
           pmix_link.Log(&message, 1, nullptr, 0) == PMIX_SUCCESS;
}

const struct db_plugin db_pmix = {
    .choice = {"pmix", pmix_priority},
    .fetch_priority = 60,
    .fetch = pmix_fetch,
    .open = pmix_open,
    .close = pmix_close,
    .fence = pmix_fence,
    .page_size = pmix_page_size,
    .put_page = pmix_put_page,
    .flush = pmix_flush,
    .get_page = pmix_get_page,
    .log = pmix_log,
};
