#include "plugins/pmix/link.h"

#include "common/lib/status.h"
#include "mapping/ranges.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define SONAME "libpmix.so.2"

struct pmix_link pmix_link;

/* Two copies in one process would be two clients with one name, so an MPI's copy comes first. It is
 * never unloaded: it leaves destructors of thread data behind. */
static int load(void)
{
    void *library = dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD);

    if (!library)
        library = dlopen(WIREUP_PMIX_LIBDIR "/" SONAME, RTLD_NOW);
    if (!library)
        return FAIL(WIREUP_ERR_NO_SERVER, "libpmix cannot be loaded (%s)", dlerror());
#define RESOLVE(name)                                                                              \
    if (!(pmix_link.name = dlsym(library, "PMIx_" #name)))                                         \
        return FAIL(WIREUP_ERR_NO_SERVER, "libpmix is of no use (%s)", dlerror());
    PMIX_LINK_CALLS(RESOLVE)
#undef RESOLVE
    return WIREUP_OK;
}

int pmix_link_open(bool repeats)
{
    /* Without a server libpmix starts as a job of one. Starting it again would seem to succeed, and
     * finalizing it in between can crash. So a failure is final. */
    static pmix_status_t status = PMIX_SUCCESS;

    /* The default store of libpmix 4 has one lock for each rank, and never takes it back, so a
     * rank's second client finds no data. */
    if (repeats)
        g_setenv("PMIX_MCA_gds", "hash", FALSE);
    if (load() != WIREUP_OK)
        return WIREUP_ERR_NO_SERVER;
    if (status == PMIX_SUCCESS)
        status = pmix_link.Init(&pmix_link.self, nullptr, 0);
    if (status != PMIX_SUCCESS)
        return FAIL(WIREUP_ERR_NO_SERVER, "the PMIx server does not answer (%s)",
                    pmix_link.Error_string(status));
    return WIREUP_OK;
}

void pmix_link_close(void)
{
    pmix_link.Finalize(nullptr, 0);
}

bool pmix_link_is_slurms(void)
{
    return g_str_has_prefix(pmix_link.self.nspace, "slurm.pmix.");
}

bool pmix_link_is_prrtes(void)
{
    return g_str_has_prefix(pmix_link.self.nspace, "prte");
}

static int translate(pmix_status_t status)
{
    switch (status) {
    case PMIX_ERR_NOT_FOUND:
        return WIREUP_ERR_NOT_FOUND;
    case PMIX_ERR_NOT_SUPPORTED:
        return WIREUP_ERR_UNSUPPORTED;
    case PMIX_ERR_EXISTS:
    case PMIX_ERR_DUPLICATE_KEY:
        return WIREUP_ERR_EXISTS;
    case PMIX_ERR_TIMEOUT:
        return WIREUP_ERR_TIMEOUT;
    default:
        return WIREUP_ERR_FAILED;
    }
}

int pmix_link_status(pmix_status_t status, const char *action)
{
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED)
        return WIREUP_OK;
    return FAIL(translate(status), "cannot %s: PMIx says %s", action,
                pmix_link.Error_string(status));
}

pmix_proc_t pmix_link_proc(const char *job, pmix_rank_t rank)
{
    pmix_proc_t proc = {.rank = rank};

    g_strlcpy(proc.nspace, job ? job : pmix_link.self.nspace, sizeof proc.nspace);
    return proc;
}

pmix_info_t pmix_link_flag(const char *key)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};

    g_strlcpy(info.key, key, sizeof info.key);
    return info;
}

pmix_info_t pmix_link_text(const char *key, const char *text)
{
    pmix_info_t info = pmix_link_flag(key);

    info.value = (pmix_value_t){.type = PMIX_STRING, .data.string = (char *)text};
    return info;
}

static pmix_status_t get(pmix_proc_t proc, const char *key, const pmix_info_t *info, size_t count,
                         pmix_value_t **value)
{
    /* libpmix merges the open requests about a rank, and answers them all with the first's miss. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    *value = nullptr;
    pthread_mutex_lock(&lock);
    pmix_status_t status = pmix_link.Get(&proc, key, info, count, value);

    pthread_mutex_unlock(&lock);
    return status == PMIX_SUCCESS && !*value ? PMIX_ERR_NOT_FOUND : status;
}

pmix_status_t pmix_link_get(pmix_proc_t proc, const char *key, const char *how,
                            pmix_value_t **value)
{
    pmix_info_t info = pmix_link_flag(how);

    return get(proc, key, &info, 1, value);
}

void pmix_link_clear(pmix_value_t *value)
{
    if (value->type == PMIX_STRING)
        free(value->data.string);
    else if (value->type == PMIX_BYTE_OBJECT)
        free(value->data.bo.bytes);
    else if (value->type == PMIX_PROC)
        free(value->data.proc);
}

void pmix_link_free(pmix_value_t *value)
{
    if (value)
        pmix_link_clear(value);
    free(value);
}

static int get_number(pmix_rank_t rank, const char *key, const pmix_info_t *info, size_t count)
{
    pmix_value_t *value;
    int number = WIREUP_UNKNOWN;

    if (get(pmix_link_proc(nullptr, rank), key, info, count, &value) != PMIX_SUCCESS)
        return number;
    if (value->type == PMIX_UINT16)
        number = value->data.uint16;
    else if (value->type == PMIX_UINT32 || value->type == PMIX_PROC_RANK ||
             value->type == PMIX_INT || value->type == PMIX_INT32)
        number = MAX(value->data.int32, WIREUP_UNKNOWN);
    pmix_link_free(value);
    return number;
}

const char *pmix_link_how_for_facts(pmix_rank_t rank)
{
    bool other = rank != pmix_link.self.rank && rank != PMIX_RANK_WILDCARD;

    return other && g_str_has_prefix(pmix_link.self.nspace, "wireup.") ? PMIX_IMMEDIATE
                                                                       : PMIX_OPTIONAL;
}

int pmix_link_number(pmix_rank_t rank, const char *key)
{
    pmix_info_t info = pmix_link_flag(pmix_link_how_for_facts(rank));

    return get_number(rank, key, &info, 1);
}

int pmix_link_app_number(int app, const char *key)
{
    pmix_info_t info[] = {pmix_link_flag(PMIX_OPTIONAL), pmix_link_flag(PMIX_APP_INFO),
                          pmix_link_flag(PMIX_APPNUM)};

    info[2].value = (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = app};
    return get_number(PMIX_RANK_WILDCARD, key, info, G_N_ELEMENTS(info));
}

char *pmix_link_string(pmix_rank_t rank, const char *key)
{
    pmix_value_t *value;

    if (pmix_link_get(pmix_link_proc(nullptr, rank), key, PMIX_OPTIONAL, &value) != PMIX_SUCCESS)
        return nullptr;
    char *text = value->type == PMIX_STRING ? g_strdup(value->data.string) : nullptr;

    pmix_link_free(value);
    return text;
}

GArray *pmix_link_local_peers(void)
{
    g_autofree char *list = pmix_link_string(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS);

    return list ? ranges_parse(list, UINT16_MAX, nullptr) : nullptr;
}
