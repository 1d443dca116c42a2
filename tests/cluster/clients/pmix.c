/* A client of libpmix. */
#include "script.h"

#include <err.h>
#include <pmix.h>
#include <stdio.h>
#include <unistd.h>

static pmix_proc_t self;
static pmix_nspace_t other; /* the namespace that gets read: our own, or one that we met */
static pmix_info_t info[MAX_HINTS + 2];
static size_t ninfo;
static pmix_nspace_t child;
static int deaths[2];

static void add_info(const char *key, const void *value, pmix_data_type_t type)
{
    PMIX_INFO_CONSTRUCT(&info[ninfo]);
    PMIx_Info_load(&info[ninfo++], key, value, type);
}

static void add_flag(const char *key)
{
    add_info(key, &(bool){true}, PMIX_BOOL);
}

static uint8_t constant(const char *name)
{
    static const struct {
        const char *name;
        uint8_t value;
    } table[] = {
        {"namespace", PMIX_RANGE_NAMESPACE}, {"session", PMIX_RANGE_SESSION},
        {"node", PMIX_RANGE_LOCAL},          {"first-read", PMIX_PERSIST_FIRST_READ},
        {"process", PMIX_PERSIST_PROC},      {"app", PMIX_PERSIST_APP},
        {"job", PMIX_PERSIST_SESSION},
    };
    for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
        if (strcmp(table[i].name, name) == 0)
            return table[i].value;
    }
    errx(EXIT_FAILURE, "there is no range or persistence '%s'", name);
}

/* Starts `info` afresh, from the hints. Returns it, or NULL if it is empty. */
static pmix_info_t *take_hints(void)
{
    while (ninfo > 0) {
        ninfo--;
        PMIX_INFO_DESTRUCT(&info[ninfo]);
    }
    for (const struct hint *hint = hints; hint < hints + nhints; hint++) {
        if (strcmp(hint->key, "timeout") == 0)
            add_info(PMIX_TIMEOUT, &(int){number(hint->value)}, PMIX_INT);
        else if (strcmp(hint->key, "wait") == 0)
            add_flag(PMIX_WAIT); /* a bool, as Open MPI sends it */
        else if (strcmp(hint->key, "optional") == 0)
            add_flag(PMIX_OPTIONAL);
        else if (strcmp(hint->key, "range") == 0)
            add_info(PMIX_RANGE, &(uint8_t){constant(hint->value)}, PMIX_DATA_RANGE);
        else if (strcmp(hint->key, "persist") == 0)
            add_info(PMIX_PERSISTENCE, &(uint8_t){constant(hint->value)}, PMIX_PERSIST);
        else if (strcmp(hint->key, "host") == 0)
            add_info(PMIX_HOST, hint->value, PMIX_STRING);
        else if (strcmp(hint->key, "wdir") == 0)
            add_info(PMIX_WDIR, hint->value, PMIX_STRING);
        else
            errx(EXIT_FAILURE, "there is no hint '%s'", hint->key);
    }
    return ninfo ? info : nullptr;
}

static int format_value(const pmix_value_t *value, char text[VALUE_SIZE])
{
    pmix_status_t rc = PMIX_SUCCESS;
    unsigned long n = 0;
    if (value->type == PMIX_STRING)
        return snprintf(text, VALUE_SIZE, "%s", value->data.string) < 0;
    if (value->type == PMIX_BOOL)
        n = value->data.flag;
    else if (value->type == PMIX_PROC_RANK)
        n = value->data.rank;
    else if (value->type == PMIX_PROC)
        n = value->data.proc->rank;
    else
        PMIX_VALUE_GET_NUMBER(rc, value, n, unsigned long);
    snprintf(text, VALUE_SIZE, "%lu", n);
    return rc;
}

static int show(const char *label, const pmix_value_t *value)
{
    char text[VALUE_SIZE];
    int rc = format_value(value, text);
    if (rc == 0)
        say("%s=%s", label, text);
    return rc;
}

/* The owner is a rank, "job" for the wildcard, or "any" for no rank. */
static int fetch(const char *key, const char *owner, char text[VALUE_SIZE])
{
    pmix_proc_t proc;
    pmix_value_t *value;
    pmix_rank_t id = strcmp(owner, "job") == 0   ? PMIX_RANK_WILDCARD
                     : strcmp(owner, "any") == 0 ? PMIX_RANK_UNDEF
                                                 : (pmix_rank_t)number(owner);
    PMIX_LOAD_PROCID(&proc, other, id);
    const pmix_info_t *options = take_hints();
    int rc = PMIx_Get(&proc, key, options, ninfo, &value);
    if (rc != PMIX_SUCCESS)
        return rc;
    rc = format_value(value, text);
    PMIX_VALUE_RELEASE(value);
    return rc;
}

static int init(char **)
{
    char text[VALUE_SIZE];
    int rc = PMIx_Init(&self, nullptr, 0);
    if (rc != PMIX_SUCCESS)
        return rc;
    PMIX_LOAD_NSPACE(other, self.nspace);
    rank = (int)self.rank;
    rc = fetch(PMIX_JOB_SIZE, "job", text);
    if (rc == 0)
        size = number(text);
    return rc;
}

static int finalize(char **)
{
    return PMIx_Finalize(nullptr, 0);
}

static int put(char **arg)
{
    pmix_value_t value = {.type = PMIX_STRING, .data.string = arg[1]};
    int rc = PMIx_Put(PMIX_GLOBAL, arg[0], &value);
    return rc ? rc : PMIx_Commit();
}

static size_t members(const char *set, pmix_proc_t *procs)
{
    int ranks[MAX_RANKS], count = expand_ranks(set, ranks);
    for (int i = 0; i < count; i++)
        PMIX_LOAD_PROCID(&procs[i], self.nspace, ranks[i]);
    return (size_t)count;
}

static int fence_among(const pmix_proc_t *procs, size_t count, bool collect)
{
    take_hints();
    add_info(PMIX_COLLECT_DATA, &collect, PMIX_BOOL);
    return PMIx_Fence(procs, count, info, ninfo);
}

static int fence(char **)
{
    return fence_among(nullptr, 0, true);
}

static int barrier(char **)
{
    return fence_among(nullptr, 0, false);
}

static int fence_of(char **arg)
{
    static pmix_proc_t procs[MAX_RANKS];
    return fence_among(procs, members(arg[0], procs), true);
}

static int get(char **arg)
{
    return store_get(&(struct store){put, fence, fetch}, arg);
}

static int exchange(char **arg)
{
    return store_exchange(&(struct store){put, fence, fetch}, arg);
}

static int exchange_direct(char **arg)
{
    return store_exchange(&(struct store){put, barrier, fetch}, arg);
}

static int show_key(const char *label, const char *key, pmix_rank_t owner)
{
    pmix_proc_t proc;
    pmix_value_t *value;
    PMIX_LOAD_PROCID(&proc, self.nspace, owner);
    int rc = PMIx_Get(&proc, key, nullptr, 0, &value);
    return rc ? rc : show(label, value);
}

static int appnum(char **)
{
    return show_key("appnum", PMIX_APPNUM, self.rank);
}

static int universe(char **)
{
    return show_key("universe", PMIX_UNIV_SIZE, PMIX_RANK_WILDCARD);
}

static int peers(char **arg)
{
    pmix_proc_t *procs;
    size_t count;
    int rc = PMIx_Resolve_peers(arg[0], self.nspace, &procs, &count);
    for (size_t i = 0; rc == PMIX_SUCCESS && i < count; i++)
        say("%s has %u", arg[0], procs[i].rank);
    return rc;
}

static int abort_job(char **arg)
{
    return PMIx_Abort(number(arg[0]), "the test asked for it", nullptr, 0);
}

static int log_line(char **arg)
{
    take_hints();
    add_info(PMIX_LOG_STDERR, arg[0], PMIX_STRING);
    return PMIx_Log(info, ninfo, nullptr, 0);
}

static int register_cleanup(const char *key, const char *path)
{
    pmix_info_t *results = nullptr;
    size_t count = 0;
    take_hints();
    add_info(key, path, PMIX_STRING);
    add_flag(PMIX_CLEANUP_RECURSIVE);
    int rc = PMIx_Job_control(nullptr, 0, info, ninfo, &results, &count);
    return rc == PMIX_OPERATION_SUCCEEDED ? 0 : rc;
}

static int clean_file(char **arg)
{
    return register_cleanup(PMIX_REGISTER_CLEANUP, arg[0]);
}

static int clean_dir(char **arg)
{
    return register_cleanup(PMIX_REGISTER_CLEANUP_DIR, arg[0]);
}

static int publish(char **arg)
{
    take_hints();
    add_info(arg[0], arg[1], PMIX_STRING);
    return PMIx_Publish(info, ninfo);
}

static int lookup(char **arg)
{
    pmix_pdata_t data;
    PMIX_PDATA_CONSTRUCT(&data);
    PMIX_LOAD_KEY(data.key, arg[0]);
    const pmix_info_t *options = take_hints();
    int rc = PMIx_Lookup(&data, 1, options, ninfo);
    return rc ? rc : show(arg[0], &data.value);
}

static int unpublish(char **arg)
{
    const pmix_info_t *options = take_hints();
    return PMIx_Unpublish((char *[]){arg[0], nullptr}, options, ninfo);
}

static int spawn(char **arg)
{
    char *word[MAX_WORDS];
    split_words(arg[1], word);
    pmix_app_t app = {.cmd = word[0], .argv = word, .maxprocs = number(arg[0])};
    app.info = take_hints();
    app.ninfo = ninfo;
    return PMIx_Spawn(nullptr, 0, &app, 1, child);
}

static int save_name(char **arg)
{
    return write_file(arg[0], self.nspace);
}

static int with_other(pmix_status_t (*collective)(const pmix_proc_t *, size_t, const pmix_info_t *,
                                                  size_t))
{
    pmix_proc_t both[2];
    PMIX_LOAD_PROCID(&both[0], self.nspace, PMIX_RANK_WILDCARD);
    PMIX_LOAD_PROCID(&both[1], other, PMIX_RANK_WILDCARD);
    const pmix_info_t *options = take_hints();
    return collective(both, 2, options, ninfo);
}

static int connect_to(char **arg)
{
    PMIX_LOAD_NSPACE(other, arg[0]);
    return with_other(PMIx_Connect);
}

static int meet_child(char **)
{
    return connect_to((char *[]){child});
}

static int meet_parent(char **)
{
    pmix_value_t *parent;
    int rc = PMIx_Get(&self, PMIX_PARENT_ID, nullptr, 0, &parent);
    return rc ? rc : connect_to((char *[]){parent->data.proc->nspace});
}

static int disconnect(char **)
{
    int rc = with_other(PMIx_Disconnect);
    PMIX_LOAD_NSPACE(other, self.nspace);
    return rc;
}

/* Builds a group, says its context id, and takes it down, as Open MPI does. */
static int group(char **arg)
{
    static pmix_proc_t procs[MAX_RANKS];
    pmix_info_t *results = nullptr;
    size_t count = 0, nprocs = members(arg[1], procs);
    take_hints();
    add_flag(PMIX_GROUP_ASSIGN_CONTEXT_ID);
    int rc = PMIx_Group_construct(arg[0], procs, nprocs, info, ninfo, &results, &count);
    for (size_t i = 0; rc == PMIX_SUCCESS && i < count; i++) {
        if (PMIX_CHECK_KEY(&results[i], PMIX_GROUP_CONTEXT_ID))
            rc = show(arg[0], &results[i].value);
    }
    return rc ? rc : PMIx_Group_destruct(arg[0], nullptr, 0);
}

static int query(char **arg)
{
    pmix_query_t question = {.keys = (char *[]){arg[0], nullptr}};
    pmix_info_t *results = nullptr;
    size_t count = 0;
    int rc = PMIx_Query_info(&question, 1, &results, &count);
    return rc || count == 0 ? -1 : show(arg[0], &results[0].value);
}

static void on_event(size_t, pmix_status_t, const pmix_proc_t *, pmix_info_t *details, size_t count,
                     pmix_info_t *, size_t, pmix_event_notification_cbfunc_fn_t done, void *data)
{
    for (size_t i = 0; i < count; i++) {
        if (PMIX_CHECK_KEY(&details[i], PMIX_EVENT_AFFECTED_PROC) &&
            write(deaths[1], &details[i].value.data.proc->rank, sizeof(pmix_rank_t)) < 0)
            err(EXIT_FAILURE, "write");
    }
    done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, data);
}

/* Listens for the events that Open MPI's ULFM takes as a death. */
static int watch(char **)
{
    pmix_status_t codes[] = {PMIX_ERR_PROC_TERM_WO_SYNC, PMIX_ERR_PROC_ABORTED_BY_SIG,
                             PMIX_ERR_PROC_ABORTED};
    return pipe(deaths) ||
           PMIx_Register_event_handler(codes, 3, nullptr, 0, on_event, nullptr, nullptr) < 0;
}

/* Tells those who watch on this node, and no later ones, that this rank is dead. */
static int feign_death(char **)
{
    take_hints();
    add_info(PMIX_EVENT_AFFECTED_PROC, &self, PMIX_PROC);
    add_flag(PMIX_EVENT_DO_NOT_CACHE);
    return PMIx_Notify_event(PMIX_ERR_PROC_ABORTED, &self, PMIX_RANGE_LOCAL, info, ninfo, nullptr,
                             nullptr);
}

static int await_death(char **)
{
    pmix_rank_t dead;
    if (read(deaths[0], &dead, sizeof dead) != sizeof dead)
        return -1;
    say("rank %u is dead", dead);
    return 0;
}

const struct verb client_verbs[] = {
    {"init", 0, init},
    {"finalize", 0, finalize},
    {"put", 2, put},
    {"fence", 0, fence},
    {"barrier", 0, barrier},
    {"fence-of", 1, fence_of},
    {"get", 2, get},
    {"exchange", 2, exchange},
    {"exchange-direct", 2, exchange_direct},
    {"appnum", 0, appnum},
    {"universe", 0, universe},
    {"peers", 1, peers},
    {"abort", 1, abort_job},
    {"log", 1, log_line},
    {"clean-file", 1, clean_file},
    {"clean-dir", 1, clean_dir},
    {"publish", 2, publish},
    {"lookup", 1, lookup},
    {"unpublish", 1, unpublish},
    {"spawn", 2, spawn},
    {"save-name", 1, save_name},
    {"connect", 1, connect_to},
    {"meet-child", 0, meet_child},
    {"meet-parent", 0, meet_parent},
    {"disconnect", 0, disconnect},
    {"group", 2, group},
    {"query", 1, query},
    {"watch", 0, watch},
    {"feign-death", 0, feign_death},
    {"await-death", 0, await_death},
    {},
};
