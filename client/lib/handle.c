#include "client/lib/handle.h"

#include "client/lib/db.h"
#include "client/lib/dynamic.h"
#include "client/lib/jobmap.h"
#include "common/lib/status.h"

#include <pthread.h>

/* A process has one connection to its server and one stream of commits, so libraries that use
 * libwireup side by side share a handle. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct wireup handle;
static unsigned users;

static int close_parts(void)
{
    int status = dynamic_close(&handle);
    struct error reason = *last_error();

    db_close(handle.db);
    jobmap_destroy(handle.map);
    discovery_close(&handle.discovery);
    handle = (struct wireup){};
    *last_error() = reason;
    return status;
}

static int open_parts(unsigned flags, bool repeats)
{
    int status = discovery_open(&handle.discovery, flags & WIREUP_SEED, repeats);

    if (status == WIREUP_OK)
        status = db_open(&handle.discovery, &handle.db);
    if (status == WIREUP_OK)
        status = dynamic_open(&handle);
    if (status != WIREUP_OK)
        close_parts();
    return status;
}

int handle_open(unsigned flags, bool repeats, wireup_t **w)
{
    if (!w)
        return MISSING("the place for the handle");
    if (flags & ~(unsigned)WIREUP_SEED)
        return FAIL(WIREUP_ERR_INVALID, "wireup_init has no flags %#x", flags);

    pthread_mutex_lock(&lock);
    int status = users ? WIREUP_OK : open_parts(flags, repeats);

    if (status == WIREUP_OK) {
        users++;
        *w = &handle;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

int wireup_init(unsigned flags, wireup_t **w)
{
    return handle_open(flags, false, w);
}

int wireup_finalize(wireup_t *w)
{
    int status = WIREUP_OK;

    if (!w)
        return WIREUP_OK;
    pthread_mutex_lock(&lock);
    if (users == 0)
        status = FAIL(WIREUP_ERR_INVALID, "wireup_finalize was called more often than wireup_init");
    else if (--users == 0)
        status = close_parts();
    pthread_mutex_unlock(&lock);
    return status;
}

wireup_proc_t wireup_self(const wireup_t *w)
{
    return (wireup_proc_t){wireup_job(w), wireup_rank(w)};
}

const char *wireup_job(const wireup_t *w)
{
    return w->discovery.me.job;
}

int wireup_rank(const wireup_t *w)
{
    return w->discovery.me.rank;
}

int wireup_first_rank(const wireup_t *w)
{
    return w->discovery.me.first_rank;
}

int wireup_size(const wireup_t *w)
{
    return w->discovery.me.size;
}

int wireup_local_rank(const wireup_t *w)
{
    return w->discovery.me.local_rank;
}

int wireup_node(const wireup_t *w)
{
    return w->discovery.me.node;
}

int wireup_app(const wireup_t *w)
{
    return w->discovery.me.app;
}

const char *wireup_plugin(const wireup_t *w, enum wireup_part part)
{
    switch (part) {
    case WIREUP_DISCOVERY:
        return w->discovery.plugin->choice.name;
    case WIREUP_DB:
        return w->db->plugin->choice.name;
    case WIREUP_DYNAMIC:
        return w->dynamic->plugin->choice.name;
    }
    return nullptr;
}
