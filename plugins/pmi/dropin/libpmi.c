#include "plugins/pmi/dropin/libpmi.h"

#include "plugins/pmi/dropin/session.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 256,
    PORT_SIZE = 256, /* MPICH's MPI_MAX_PORT_NAME; PMI_Lookup_name() is not told a size */
    FULL_KEY_SIZE = 2 * NAME_SIZE + 2,
};

static const struct pmi_info unknown;

static const struct pmi_info *info(void)
{
    return session ? pmi_client_info(session) : &unknown;
}

static int give(int *out, int value)
{
    int code = session_check(out != nullptr);

    if (!code)
        *out = value;
    return code;
}

int PMI_Init(int *spawned)
{
    int code = spawned ? session_open(1) : RC_INVALID_ARG;

    return code ? code : give(spawned, info()->spawned);
}

int PMI_Initialized(int *initialized)
{
    if (!initialized)
        return RC_INVALID_ARG;
    *initialized = session != nullptr;
    return RC_SUCCESS;
}

int PMI_Finalize(void)
{
    return session_close();
}

int PMI_Abort(int code, const char *message)
{
    session_abort(code, message);
}

int PMI_Barrier(void)
{
    struct error err;

    return session ? session_code(pmi_client_fence(session, &err), &err) : RC_INIT;
}

int PMI_Get_size(int *size)
{
    return give(size, info()->size);
}

int PMI_Get_rank(int *rank)
{
    return give(rank, info()->rank);
}

int PMI_Get_universe_size(int *size)
{
    struct error err;
    int code = session_check(size != nullptr);

    return code ? code : session_code(pmi_client_universe(session, size, &err), &err);
}

int PMI_Get_appnum(int *appnum)
{
    return give(appnum, info()->appnum);
}

int PMI_Get_id(char *id, int size)
{
    return session_job_name(id, size);
}

int PMI_Get_kvs_domain_id(char *id, int size)
{
    return session_job_name(id, size);
}

int PMI_Get_id_length_max(int *size)
{
    return PMI_KVS_Get_name_length_max(size);
}

static int read_clique(int *ranks, int capacity, int *size)
{
    struct error err;

    *size = pmi_client_local_ranks(session, ranks, capacity, &err);
    return session_code(*size, &err);
}

int PMI_Get_clique_size(int *size)
{
    int code = session_check(size != nullptr);

    return code ? code : read_clique(nullptr, 0, size);
}

int PMI_Get_clique_ranks(int *ranks, int capacity)
{
    int size = 0, code = session_check(ranks != nullptr);

    if (!code)
        code = read_clique(ranks, capacity, &size);
    return !code && size > capacity ? RC_INVALID_LENGTH : code;
}

int PMI_KVS_Get_my_name(char *space, int size)
{
    return session_job_name(space, size);
}

/* Slurm's library answers these three before init too. */
static int give_limit(int *size, size_t limit)
{
    if (!size)
        return RC_INVALID_ARG;
    *size = (int)limit;
    return RC_SUCCESS;
}

int PMI_KVS_Get_name_length_max(int *size)
{
    return give_limit(size, NAME_SIZE);
}

int PMI_KVS_Get_key_length_max(int *size)
{
    return give_limit(size, (session ? info()->key_max : PMI_KEY_MAX) + 1);
}

int PMI_KVS_Get_value_length_max(int *size)
{
    /* MPICH damages its own data if this is odd. */
    return give_limit(size, session && info()->value_max < PMI_VALUE_SIZE
                                ? (info()->value_max + 1) / 2 * 2
                                : PMI_VALUE_SIZE);
}

/* A space from PMI_KVS_Create() is named JOB#RANK.N, and its keys are the job's keys that start
 * with "#RANK.N#". So any rank that is told the name can use it. */

int PMI_KVS_Create(char *space, int size)
{
    static atomic_uint created;
    int code = session_check(space != nullptr);

    if (!code && (size <= 0 ||
                  snprintf(space, size, "%s#%d.%u", info()->job, info()->rank, created++) >= size))
        return RC_INVALID_LENGTH;
    return code;
}

/* Returns what follows the job's name in that of one of its spaces, or NULL for another job's. */
static const char *suffix_of(const char *space)
{
    size_t length = strlen(info()->job);

    if (strncmp(space, info()->job, length) != 0 || (space[length] && space[length] != '#'))
        return nullptr;
    return space + length;
}

static const char *qualify(const char *suffix, const char *key, char buffer[FULL_KEY_SIZE])
{
    if (!suffix || !*suffix)
        return key;
    snprintf(buffer, FULL_KEY_SIZE, "%s#%s", suffix, key);
    return buffer;
}

static int check_space(const char *space, bool valid)
{
    int code = session_check(space && valid);

    return code || suffix_of(space) ? code : RC_INVALID_KVS;
}

/* Other ranks may still be reading the space, so its keys stay. */
int PMI_KVS_Destroy(const char *space)
{
    return check_space(space, true);
}

int PMI_KVS_Put(const char *space, const char *key, const char *value)
{
    char buffer[FULL_KEY_SIZE];
    struct error err;
    int code = check_space(space, key && value);

    if (code)
        return code;
    key = qualify(suffix_of(space), key, buffer);
    return session_code(pmi_client_put(session, key, value, &err), &err);
}

/* The server has each put already. */
int PMI_KVS_Commit(const char *space)
{
    return check_space(space, true);
}

int PMI_KVS_Get(const char *space, const char *key, char *value, int size)
{
    char buffer[FULL_KEY_SIZE];
    struct error err;
    const char *suffix;
    ssize_t length;
    int code = session_check(space && key && value && size > 0);

    if (code)
        return code;
    suffix = suffix_of(space);
    length = pmi_client_get(session, suffix ? nullptr : space, -1, qualify(suffix, key, buffer),
                            value, size, &err);
    if (length == PMI_ABSENT)
        return RC_INVALID_KEY;
    return length >= size ? RC_INVALID_LENGTH : session_code(length, &err);
}

static uint64_t position;

int PMI_KVS_Iter_first(const char *space, char *key, int key_size, char *value, int value_size)
{
    position = 0;
    return PMI_KVS_Iter_next(space, key, key_size, value, value_size);
}

int PMI_KVS_Iter_next(const char *space, char *key, int key_size, char *value, int value_size)
{
    char buffer[FULL_KEY_SIZE], full[PMI_KEY_MAX + 1];
    struct error err;
    const char *prefix;
    int more, code = check_space(space, key && value && key_size > 0 && value_size > 0);

    if (code)
        return code;
    prefix = qualify(suffix_of(space), "", buffer);
    *key = *value = '\0';
    while ((more = pmi_client_next_key(session, &position, full, &err)) > 0) {
        if (*prefix ? strncmp(full, prefix, strlen(prefix)) != 0 : *full == '#')
            continue;
        if (snprintf(key, key_size, "%s", full + strlen(prefix)) >= key_size)
            return RC_INVALID_LENGTH;
        return PMI_KVS_Get(space, key, value, value_size);
    }
    return session_code(more, &err);
}

int PMI_Publish_name(const char *name, const char *port)
{
    struct error err;
    int code = session_check(name && port);

    return code ? code : session_code(pmi_client_publish(session, name, port, &err), &err);
}

int PMI_Unpublish_name(const char *name)
{
    struct error err;
    int code = session_check(name != nullptr);

    return code ? code : session_code(pmi_client_unpublish(session, name, &err), &err);
}

int PMI_Lookup_name(const char *name, char *port)
{
    struct error err;
    int code = session_check(name && port);
    ssize_t length;

    if (code)
        return code;
    length = pmi_client_lookup(session, name, port, PORT_SIZE, &err);
    return length >= PORT_SIZE ? RC_INVALID_LENGTH : session_code(length, &err);
}

int PMI_Spawn_multiple(int count, const char **commands, const char ***arguments,
                       const int *processes, const int *info_counts, const struct pmi_pair **infos,
                       int preput_count, const struct pmi_pair *preput, int *errors)
{
    struct pmi_program *programs;
    int code = session_check(count > 0 && commands && processes && (preput || preput_count == 0));

    if (code)
        return code;
    programs = calloc(count, sizeof *programs);
    if (!programs)
        return RC_NOMEM;
    for (int i = 0; i < count; i++) {
        struct pmi_program *program = &programs[i];

        program->command = commands[i];
        program->processes = processes[i];
        program->arguments = arguments ? arguments[i] : nullptr;
        while (program->arguments && program->arguments[program->argument_count])
            program->argument_count++;
        program->info = info_counts && infos ? infos[i] : nullptr;
        program->info_count = program->info ? info_counts[i] : 0;
    }
    code = session_spawn(programs, count, preput, preput_count, nullptr, 0, errors);
    free(programs);
    return code;
}

/* The last four concern a PMI library's own command-line options, and this one has none. */

static int no_pairs(struct pmi_pair **pairs, int *size)
{
    if (!pairs || !size)
        return RC_INVALID_ARG;
    *pairs = nullptr;
    *size = 0;
    return RC_SUCCESS;
}

int PMI_Parse_option(int count, char **arguments, int *parsed, struct pmi_pair **pairs, int *size)
{
    if (count < 1 || !arguments || !parsed)
        return RC_INVALID_ARG;
    *parsed = 0;
    return no_pairs(pairs, size);
}

int PMI_Args_to_keyval(const int *argc, char *((*argv)[]), struct pmi_pair **pairs, int *size)
{
    return argc && argv ? no_pairs(pairs, size) : RC_INVALID_ARG;
}

int PMI_Free_keyvals(struct pmi_pair *pairs, int size)
{
    return pairs || size ? RC_INVALID_ARG : RC_SUCCESS;
}

int PMI_Get_options(char *text, int *size)
{
    int room;

    if (!text || !size)
        return RC_INVALID_ARG;
    room = *size;
    *size = 1;
    if (room < 1)
        return RC_NOMEM;
    *text = '\0';
    return RC_SUCCESS;
}
