/* The PMI-2 interface, with the ABI of Slurm's libpmi2.so.0. Each call returns 0 on success. */
#include "common/base/wire.h"
#include "plugins/pmi/dropin/session.h"

#include <stdlib.h>

/* Slurm's MPID_Info. */
struct info {
    int unused[3];
    struct info *next;
    char *key, *value;
};

static int code_of(ssize_t result, const struct error *err)
{
    return session_code(result, err) ? RC_OTHER : RC_SUCCESS;
}

int PMI2_Init(int *spawned, int *size, int *rank, int *appnum)
{
    const struct pmi_info *info;

    if (!spawned || !size || !rank || !appnum)
        return RC_INVALID_ARG;
    if (session_open(2))
        return RC_OTHER;
    info = pmi_client_info(session);
    *spawned = info->spawned;
    *size = info->size;
    *rank = info->rank;
    *appnum = info->appnum;
    return RC_SUCCESS;
}

int PMI2_Initialized(void)
{
    return session != nullptr;
}

int PMI2_Finalize(void)
{
    return session_close() ? RC_OTHER : RC_SUCCESS;
}

/* As in Slurm's library, the flag is also the exit status. */
int PMI2_Abort(int whole_job, const char *message)
{
    if (!whole_job)
        exit(0);
    session_abort(whole_job, message);
}

int PMI2_Job_GetId(char *job, int size)
{
    return session_job_name(job, size);
}

int PMI2_Job_GetRank(int *rank)
{
    int code = session_check(rank != nullptr);

    if (!code)
        *rank = pmi_client_info(session)->rank;
    return code;
}

/* Slurm's header says that this is the node's size, but its library gives the job's. */
int PMI2_Info_GetSize(int *size)
{
    int code = session_check(size != nullptr);

    if (!code)
        *size = pmi_client_info(session)->size;
    return code;
}

int PMI2_Job_Spawn(int count, const char **commands, const int *argument_counts,
                   const char ***arguments, const int *processes, const int *info_counts,
                   const struct info **infos, int preput_count, const struct info **preput,
                   char *job, int size, int *errors)
{
    struct pmi_program *programs;
    struct pmi_pair *pairs, *pair;
    size_t pair_count = preput_count;
    int code = session_check(count > 0 && commands && processes && preput_count >= 0 &&
                             (preput || preput_count == 0));

    if (code)
        return code;
    for (int i = 0; info_counts && infos && i < count; i++)
        pair_count += info_counts[i] > 0 ? info_counts[i] : 0;
    programs = calloc(count, sizeof *programs);
    pairs = pair = calloc(pair_count + 1, sizeof *pairs);
    code = RC_NOMEM;
    if (programs && pairs) {
        /* Preput is an array of pointers, and each program's info an array of structs. */
        for (int i = 0; i < preput_count; i++)
            *pair++ = (struct pmi_pair){preput[i]->key, preput[i]->value};
        for (int i = 0; i < count; i++) {
            programs[i] = (struct pmi_program){
                .command = commands[i],
                .arguments = arguments ? arguments[i] : nullptr,
                .argument_count = arguments && argument_counts ? argument_counts[i] : 0,
                .processes = processes[i],
                .info = pair};
            for (int k = 0; info_counts && infos && k < info_counts[i]; k++)
                *pair++ = (struct pmi_pair){infos[i][k].key, infos[i][k].value};
            programs[i].info_count = (int)(pair - programs[i].info);
        }
        code = session_spawn(programs, count, pairs, preput_count, job, job && size > 0 ? size : 0,
                             errors);
    }
    free(programs);
    free(pairs);
    return code;
}

/* `connection` would copy keys between the jobs, which wireup does not need. */
int PMI2_Job_Connect(const char *job, void *)
{
    struct error err;
    int code = session_check(job != nullptr);

    return code ? code : code_of(pmi_client_connect(session, job, &err), &err);
}

int PMI2_Job_Disconnect(const char *job)
{
    struct error err;
    int code = session_check(job != nullptr);

    return code ? code : code_of(pmi_client_disconnect(session, job, &err), &err);
}

int PMIX_Ring(const char *value, int *position, int *count, char *left, char *right, int size)
{
    struct error err;
    int code = session_check(value && position && count && left && right && size > 0);

    if (code)
        return code;
    *count = pmi_client_info(session)->size;
    *position = pmi_client_ring(session, value, left, right, size, &err);
    return code_of(*position, &err);
}

int PMI2_KVS_Put(const char *key, const char *value)
{
    struct error err;
    int code = session_check(key && value);

    return code ? code : code_of(pmi_client_put(session, key, value, &err), &err);
}

int PMI2_KVS_Fence(void)
{
    struct error err;

    return session ? code_of(pmi_client_fence(session, &err), &err) : RC_INIT;
}

/* A value that is cut short has a negative length. */
int PMI2_KVS_Get(const char *job, int source, const char *key, char *value, int size, int *length)
{
    struct error err;
    int code = session_check(key && value && size > 0 && length);
    ssize_t whole;

    if (code)
        return code;
    whole = pmi_client_get(session, job, source, key, value, size, &err);
    if (whole >= 0)
        *length = (int)(whole < size ? whole : -whole);
    return code_of(whole, &err);
}

enum scope {
    JOB,
    NODE,
    NODE_AND_WAIT
};

static int get_attribute(enum scope scope, const char *key, char *value, int size, int *found)
{
    struct error err;
    int code = session_check(key && value && size > 0 && found);
    ssize_t length;

    if (code)
        return code;
    if (scope == JOB)
        length = pmi_client_get_job_attribute(session, key, value, size, &err);
    else
        length = pmi_client_get_node_attribute(session, key, scope != NODE, value, size, &err);
    *found = length >= 0;
    return length == PMI_ABSENT ? RC_SUCCESS : code_of(length, &err);
}

static int get_array(enum scope scope, const char *key, int *array, int capacity, int *count,
                     int *found)
{
    char *text = malloc(PMI_VALUE_MAX + 1);
    int code = text ? session_check(array && capacity >= 0 && count) : RC_NOMEM, all;

    if (!code)
        code = get_attribute(scope, key, text, PMI_VALUE_MAX + 1, found);
    if (!code && *found) {
        all = wire_to_ints(text, array, capacity);
        if (all < 0)
            code = RC_OTHER;
        else
            *count = all < capacity ? all : capacity;
    }
    free(text);
    return code;
}

int PMI2_Info_GetNodeAttr(const char *key, char *value, int size, int *found, int wait)
{
    return get_attribute(wait ? NODE_AND_WAIT : NODE, key, value, size, found);
}

int PMI2_Info_GetNodeAttrIntArray(const char *key, int *array, int capacity, int *count, int *found)
{
    return get_array(NODE, key, array, capacity, count, found);
}

int PMI2_Info_PutNodeAttr(const char *key, const char *value)
{
    struct error err;
    int code = session_check(key && value);

    return code ? code : code_of(pmi_client_put_node_attribute(session, key, value, &err), &err);
}

int PMI2_Info_GetJobAttr(const char *key, char *value, int size, int *found)
{
    return get_attribute(JOB, key, value, size, found);
}

int PMI2_Info_GetJobAttrIntArray(const char *key, int *array, int capacity, int *count, int *found)
{
    return get_array(JOB, key, array, capacity, count, found);
}

int PMI2_Nameserv_publish(const char *name, const struct info *, const char *port)
{
    struct error err;
    int code = session_check(name && port);

    return code ? code : code_of(pmi_client_publish(session, name, port, &err), &err);
}

int PMI2_Nameserv_lookup(const char *name, const struct info *, char *port, int size)
{
    struct error err;
    int code = session_check(name && port && size > 0);
    ssize_t length;

    if (code)
        return code;
    length = pmi_client_lookup(session, name, port, size, &err);
    return length >= size ? RC_INVALID_LENGTH : code_of(length, &err);
}

int PMI2_Nameserv_unpublish(const char *name, const struct info *)
{
    struct error err;
    int code = session_check(name != nullptr);

    return code ? code : code_of(pmi_client_unpublish(session, name, &err), &err);
}
