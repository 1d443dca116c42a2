/* The module that hosts libpmix in the node daemon, for the requests that ../server passes on.
 *
 *   host.c          start and end, and the upcalls' passage from libpmix's thread to the loop
 *   register.c      the jobs that libpmix knows of
 *   buffer.c        libpmix's packer
 *   translate.c     groups, for a client whose libpmix differs from ours
 *   collective.c    collectives that libpmix counts: across jobs, groups, and old clients' fences
 *   group.c         the data that goes with a group
 *   modex.c         direct modex
 *   dynamic.c       names and spawn
 *   service.c       abort, log, queries and events
 */
#ifndef WIREUP_PMIX_HOST_H
#define WIREUP_PMIX_HOST_H

#include "plugins/pmix/server/library.h"

#include <pmix.h>
#include <pmix_server.h>

/* An upcall's arguments. libpmix keeps the arrays until the callback. */
struct upcall {
    void (*run)(struct upcall *upcall); /* on the loop; it frees the upcall with g_free() */
    pmix_proc_t proc;
    const pmix_proc_t *procs;
    size_t proc_count;
    const pmix_info_t *info;
    size_t info_count;
    const void *items; /* keys, apps or queries */
    size_t item_count;
    char *text;
    int number;
    GBytes *data;
    union {
        pmix_op_cbfunc_t op;
        pmix_modex_cbfunc_t modex;
        pmix_info_cbfunc_t info;
        pmix_lookup_cbfunc_t lookup;
        pmix_spawn_cbfunc_t spawn;
    } done;
    void *cbdata;
};

/* host.c */
extern const struct library_loan *loan;
extern const pmix_proc_t own_name;
pmix_status_t upcall_post(struct upcall upcall); /* from libpmix's thread */
/* Calls back with a list from PMIx_Info_list_start(), and releases it. */
void info_answer(pmix_info_cbfunc_t done, pmix_status_t status, void *list, void *cbdata);

/* register.c */
extern GQueue other_jobs; /* names, oldest first */
int register_step(struct error *err);
void register_other_job(const char *job, const struct map *map);
/* Calls back, with whether it is known, once another job is registered. */
void register_when_found(const char *job, status_fn *done, void *arg);

/* buffer.c */
GBytes *buffer_finish(const pmix_data_buffer_t *buffer);          /* takes over what was packed */
pmix_data_buffer_t buffer_over(const void *bytes, size_t length); /* to unpack from */
bool buffer_take(pmix_data_buffer_t *buffer, void *values, size_t count, pmix_data_type_t type);
/* An array follows its length. Returns false if there is none; else the caller destructs it. */
bool buffer_take_array(pmix_data_buffer_t *buffer, pmix_data_array_t *array, pmix_data_type_t type);
size_t buffer_measure(char *value, size_t most);

/* translate.c */
GBytes *translate_request(struct line *line, enum command command, const char *body, size_t length);
GBytes *translate_reply(struct line *line, const struct pending *pending, const char *body,
                        size_t length);

/* collective.c */
void collective_install(pmix_server_module_t *module);

/* group.c */
GBytes *group_contribution(const pmix_info_t *info, size_t count, bool across_jobs);
void group_add_result(void *list, GBytes *contributions);

/* modex.c */
void modex_install(pmix_server_module_t *module);
void modex_read(uint32_t rank, void (*done)(void *arg, GBytes *data), void *arg);

/* dynamic.c */
void dynamic_install(pmix_server_module_t *module);

/* service.c */
void service_install(pmix_server_module_t *module);
void service_announce_failure(uint32_t rank);

#endif
