/* The jobs that libpmix knows of. */
#include "plugins/pmix/host/host.h"

#include <string.h>
#include <unistd.h>

enum {
    JOBS_KEPT = 4
};

GQueue other_jobs;

static pmix_status_t submit(const char *job, int local_count, GBytes *description)
{
    g_autoptr(GBytes) packed = description;
    pmix_data_buffer_t buffer =
        buffer_over(g_bytes_get_data(packed, nullptr), g_bytes_get_size(packed));
    pmix_data_array_t array;
    pmix_nspace_t name;

    if (!buffer_take_array(&buffer, &array, PMIX_INFO))
        return PMIX_ERR_UNPACK_FAILURE;
    PMIX_LOAD_NSPACE(name, job);
    pmix_status_t status =
        PMIx_server_register_nspace(name, local_count, array.array, array.size, nullptr, nullptr);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    return status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
}

static void ignore_status(pmix_status_t, void *)
{
}

int register_step(struct error *err)
{
    const struct step *step = server->step;
    pmix_status_t status = submit(step->name, (int)step->task_count, describe_step(FORM_INFOS));

    for (uint32_t i = 0; i < step->task_count && status == PMIX_SUCCESS; i++) {
        pmix_proc_t proc;

        /* libpmix handles these in order, and before any connection, so they need no waiting. */
        PMIX_LOAD_PROCID(&proc, step->name, step->tasks[i].rank);
        status = PMIx_server_register_client(&proc, geteuid(), getegid(), nullptr, ignore_status,
                                             nullptr);
    }
    if (status != PMIX_SUCCESS)
        return errorf(err, "libpmix refuses the job: %s", PMIx_Error_string(status));
    return 0;
}

static GList *find_job(const char *job)
{
    return g_queue_find_custom(&other_jobs, job, (GCompareFunc)strcmp);
}

static void forget_if_ended(void *arg, enum status status, const char *, const struct map *)
{
    g_autofree char *asked = arg;
    GList *known = find_job(asked);
    pmix_nspace_t name;

    if (!known)
        return;
    g_queue_unlink(&other_jobs, known);
    if (status != STATUS_NOT_FOUND) {
        g_queue_push_tail_link(&other_jobs, known);
        return;
    }
    PMIX_LOAD_NSPACE(name, asked);
    PMIx_server_deregister_nspace(name, nullptr, nullptr);
    g_list_free_full(known, g_free);
}

void register_other_job(const char *job, const struct map *map)
{
    if (find_job(job))
        return;
    submit(job, 0, describe_other_job(job, map));
    g_queue_push_tail(&other_jobs, g_strdup(job));
    /* Checking two for each new one keeps the number of those that have ended from growing. */
    for (guint i = 0; i < 2 && other_jobs.length > JOBS_KEPT; i++) {
        char *old = g_strdup(g_queue_peek_nth(&other_jobs, i));
        server->host->describe(server->host, old, forget_if_ended, old);
    }
}

struct search {
    status_fn *done;
    void *arg;
};

static void on_found(void *arg, enum status status, const char *job, const struct map *map)
{
    g_autofree struct search *search = arg;

    if (status == STATUS_OK)
        register_other_job(job, map);
    search->done(search->arg, status);
}

void register_when_found(const char *job, status_fn *done, void *arg)
{
    if (strcmp(job, server->step->name) == 0 || find_job(job)) {
        done(arg, STATUS_OK);
        return;
    }
    struct search *search = g_new(struct search, 1);
    *search = (struct search){done, arg};
    server->host->describe(server->host, job, on_found, search);
}
