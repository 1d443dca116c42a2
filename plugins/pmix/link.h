/* libwireup's connection to a PMIx server.
 *
 * libpmix is loaded only when it is needed, since that takes longer than all else that a short
 * command does. So nothing here may use a PMIx macro, which may call the library by name. */
#ifndef WIREUP_PMIX_LINK_H
#define WIREUP_PMIX_LINK_H

#include <glib.h>
#include <pmix.h>

#define PMIX_LINK_CALLS(X)                                                                         \
    X(Init)                                                                                        \
    X(Finalize)                                                                                    \
    X(Error_string)                                                                                \
    X(Put)                                                                                         \
    X(Commit)                                                                                      \
    X(Fence)                                                                                       \
    X(Get)                                                                                         \
    X(Log)                                                                                         \
    X(Publish)                                                                                     \
    X(Lookup)                                                                                      \
    X(Unpublish)                                                                                   \
    X(Spawn)                                                                                       \
    X(Connect)                                                                                     \
    X(Disconnect_nb)

/* Valid between pmix_link_open() and pmix_link_close(). */
extern struct pmix_link {
#define DECLARE(name) typeof(PMIx_##name) *(name);
    PMIX_LINK_CALLS(DECLARE)
#undef DECLARE
    pmix_proc_t self;
} pmix_link;

/* `repeats` is as in struct discovery, and changes the environment. */
int pmix_link_open(bool repeats);
void pmix_link_close(void);

/* The `how` for a fact from the launcher. wireup tells some about other ranks only when asked. */
const char *pmix_link_how_for_facts(pmix_rank_t rank);

/* Whether the server is Slurm's own pmix plugin. */
bool pmix_link_is_slurms(void);
bool pmix_link_is_prrtes(void); /* as under Open MPI 5's mpirun */

/* Turns PMIx's status into libwireup's, with a reason that starts "cannot ACTION". */
int pmix_link_status(pmix_status_t status, const char *action);

/* A NULL job is my own. */
pmix_proc_t pmix_link_proc(const char *job, pmix_rank_t rank);

/* These own nothing: a string is lent. */
pmix_info_t pmix_link_flag(const char *key);
pmix_info_t pmix_link_text(const char *key, const char *text);

/* Gets a key without waiting for it. `how` is PMIX_OPTIONAL, to look in this process alone, or
 * PMIX_IMMEDIATE, to ask the server too. Free the value with pmix_link_free(). */
pmix_status_t pmix_link_get(pmix_proc_t proc, const char *key, const char *how,
                            pmix_value_t **value);
void pmix_link_free(pmix_value_t *value);

/* Frees what a value points to, if it is of a type that libwireup reads. */
void pmix_link_clear(pmix_value_t *value);

/* Facts from the launcher, about a rank of my job, PMIX_RANK_WILDCARD or an app. They give
 * WIREUP_UNKNOWN or NULL for one that is absent. Free the string with g_free(). */
int pmix_link_number(pmix_rank_t rank, const char *key);
int pmix_link_app_number(int app, const char *key);
char *pmix_link_string(pmix_rank_t rank, const char *key);

/* Returns my node's ranks as a new array of uint32_t, or NULL. */
GArray *pmix_link_local_peers(void);

/* For the dynamic plugin: has the pmix backend wait for a connected job's data. */
int pmix_db_seal(const char *job, const char *token);
void pmix_db_unseal(const char *job);

#endif
