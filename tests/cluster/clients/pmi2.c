/* A client of whichever libpmi2.so.0 the loader finds. */
#include "script.h"

#include <slurm/pmi2.h>
#include <stdio.h>

static int spawned, app;
static char other[VALUE_SIZE]; /* the group that gets read, unless it is empty */

static int init(char **)
{
    return PMI2_Init(&spawned, &size, &rank, &app);
}

static int finalize(char **)
{
    return PMI2_Finalize();
}

static int put(char **arg)
{
    return PMI2_KVS_Put(arg[0], arg[1]);
}

static int fence(char **)
{
    return PMI2_KVS_Fence();
}

static int fetch(const char *key, const char *owner, char value[VALUE_SIZE])
{
    int length;
    return PMI2_KVS_Get(other[0] ? other : nullptr, number(owner), key, value, PMI2_MAX_VALLEN,
                        &length);
}

static const struct store store = {put, fence, fetch};

static int get(char **arg)
{
    return store_get(&store, arg);
}

static int exchange(char **arg)
{
    return store_exchange(&store, arg);
}

static int show(int rc, const int *found, const char *key, const char *value)
{
    if (rc == PMI2_SUCCESS)
        say("%s=%s", key, !found || *found ? value : "(none)");
    return rc;
}

static int job_attr(const char *key, const char *label)
{
    char value[PMI2_MAX_VALLEN];
    int found;
    return show(PMI2_Info_GetJobAttr(key, value, sizeof value, &found), &found, label, value);
}

static int attr(char **arg)
{
    return job_attr(arg[0], arg[0]);
}

static int universe(char **)
{
    return job_attr("universeSize", "universe");
}

static int appnum(char **)
{
    say("appnum=%d", app);
    return 0;
}

static int node_put(char **arg)
{
    return PMI2_Info_PutNodeAttr(arg[0], arg[1]);
}

static int node_get(char **arg)
{
    char value[PMI2_MAX_VALLEN];
    int found, rc = PMI2_Info_GetNodeAttr(arg[0], value, sizeof value, &found, number(arg[1]));
    return show(rc, &found, arg[0], value);
}

static int ring(char **arg)
{
    char left[64], right[64];
    int position, count, rc = PMIX_Ring(arg[0], &position, &count, left, right, sizeof left);
    if (rc == PMI2_SUCCESS)
        say("%d of %d between %s and %s", position, count, left, right);
    return rc;
}

/* The library sends no code, and exits with its first argument. */
static int abort_job(char **arg)
{
    return PMI2_Abort(number(arg[0]), "the test asked for it");
}

static int publish(char **arg)
{
    return PMI2_Nameserv_publish(arg[0], nullptr, arg[1]);
}

static int lookup(char **arg)
{
    char port[PMI2_MAX_VALLEN];
    return show(PMI2_Nameserv_lookup(arg[0], nullptr, port, sizeof port), nullptr, arg[0], port);
}

static int unpublish(char **arg)
{
    return PMI2_Nameserv_unpublish(arg[0], nullptr);
}

static int spawn(char **arg)
{
    char *word[MAX_WORDS], child[VALUE_SIZE] = "";
    int errors[MAX_RANKS], count = number(arg[0]), argc = split_words(arg[1], word) - 1;
    const char **argv = (const char **)word + 1;
    MPID_Info gift = {.key = "gift", .value = "from-parent"}, info[MAX_HINTS];
    for (int i = 0; i < nhints; i++)
        info[i] = (MPID_Info){.key = hints[i].key, .value = hints[i].value};
    int rc = PMI2_Job_Spawn(1, (const char **)word, &argc, &argv, &count, &nhints,
                            (const MPID_Info *[]){info}, 1, (const MPID_Info *[]){&gift}, child,
                            sizeof child, errors);
    /* Slurm's library ignores the reply's rc. */
    return rc || !child[0];
}

static int save_name(char **arg)
{
    char name[VALUE_SIZE];
    return PMI2_Job_GetId(name, sizeof name) || write_file(arg[0], name);
}

static int connect_to(char **arg)
{
    PMI2_Connect_comm_t channel = {.isMaster = -1};
    snprintf(other, sizeof other, "%s", arg[0]);
    return PMI2_Job_Connect(other, &channel);
}

static int disconnect(char **)
{
    int rc = PMI2_Job_Disconnect(other);
    other[0] = '\0';
    return rc;
}

const struct verb client_verbs[] = {
    {"init", 0, init},
    {"finalize", 0, finalize},
    {"put", 2, put},
    {"fence", 0, fence},
    {"get", 2, get},
    {"exchange", 2, exchange},
    {"attr", 1, attr},
    {"appnum", 0, appnum},
    {"universe", 0, universe},
    {"node-put", 2, node_put},
    {"node-get", 2, node_get},
    {"ring", 1, ring},
    {"abort", 1, abort_job},
    {"publish", 2, publish},
    {"lookup", 1, lookup},
    {"unpublish", 1, unpublish},
    {"spawn", 2, spawn},
    {"save-name", 1, save_name},
    {"connect", 1, connect_to},
    {"disconnect", 0, disconnect},
    {},
};
