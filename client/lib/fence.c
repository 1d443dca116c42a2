#include "client/lib/fence.h"

#include "client/lib/db.h"
#include "client/lib/handle.h"
#include "common/lib/status.h"

#include <signal.h>

struct fences {
    pthread_mutex_t lock;
    pthread_cond_t moved;
    uint64_t begun, finished;
};

struct wireup_request {
    struct db *db;
    uint64_t ticket; /* it runs when this many have finished */
    pthread_t thread;
    int status;
    struct error reason;
};

struct fences *fences_create(void)
{
    struct fences *fences = g_new0(struct fences, 1);

    pthread_mutex_init(&fences->lock, nullptr);
    pthread_cond_init(&fences->moved, nullptr);
    return fences;
}

static void await(struct fences *fences, uint64_t count)
{
    pthread_mutex_lock(&fences->lock);
    while (fences->finished < count)
        pthread_cond_wait(&fences->moved, &fences->lock);
    pthread_mutex_unlock(&fences->lock);
}

void fences_destroy(struct fences *fences)
{
    await(fences, fences->begun);
    pthread_cond_destroy(&fences->moved);
    pthread_mutex_destroy(&fences->lock);
    g_free(fences);
}

static void *run(void *arg)
{
    struct wireup_request *request = arg;
    struct fences *fences = request->db->fences;

    await(fences, request->ticket);
    if (request->db->plugin->fence)
        request->status = request->db->plugin->fence();
    request->reason = *last_error();

    pthread_mutex_lock(&fences->lock);
    fences->finished++;
    pthread_cond_broadcast(&fences->moved);
    pthread_mutex_unlock(&fences->lock);
    return nullptr;
}

/* The thread takes none of the program's signals. */
static int start_thread(struct wireup_request *request)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&request->thread, nullptr, run, request);

    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return error ? FAIL(WIREUP_ERR_FAILED, "cannot start a fence's thread: %s", g_strerror(error))
                 : WIREUP_OK;
}

static int begin(wireup_t *w, struct wireup_request *request, bool threaded)
{
    if (!w || !w->db)
        return MISSING("the handle");
    request->db = w->db;
    if (!w->db->plugin->fence && wireup_size(w) > 1)
        return db_no_server(w->db, "fence");
    struct fences *fences = w->db->fences;

    pthread_mutex_lock(&fences->lock);
    request->ticket = fences->begun;
    int status = threaded ? start_thread(request) : WIREUP_OK;

    fences->begun += status == WIREUP_OK;
    pthread_mutex_unlock(&fences->lock);
    return status;
}

/* The epoch ends here, on the caller's thread, so that the caller knows when lent values go. */
static int finish(const struct wireup_request *request)
{
    if (request->status == WIREUP_OK)
        cache_end_epoch(request->db->cache);
    else
        *last_error() = request->reason;
    return request->status;
}

int wireup_fence(wireup_t *w)
{
    struct wireup_request request = {};
    int status = begin(w, &request, false);

    if (status != WIREUP_OK)
        return status;
    run(&request);
    return finish(&request);
}

int wireup_fence_begin(wireup_t *w, wireup_request_t **request)
{
    if (!request)
        return MISSING("the place for the request");
    g_autofree struct wireup_request *fresh = g_new0(struct wireup_request, 1);
    int status = begin(w, fresh, true);

    if (status == WIREUP_OK)
        *request = g_steal_pointer(&fresh);
    return status;
}

int wireup_fence_ready(wireup_request_t *request)
{
    if (!request)
        return 1;
    struct fences *fences = request->db->fences;

    pthread_mutex_lock(&fences->lock);
    int ready = fences->finished > request->ticket;

    pthread_mutex_unlock(&fences->lock);
    return ready;
}

int wireup_fence_end(wireup_request_t *request)
{
    if (!request)
        return MISSING("the request");
    pthread_join(request->thread, nullptr);
    int status = finish(request);

    g_free(request);
    return status;
}
