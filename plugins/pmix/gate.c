#include "plugins/pmix/gate.h"

#include "common/base/attach.h"
#include "plugins/pmix/port.h"
#include "plugins/pmix/server/library.h"

#include <errno.h>
#include <pmix_version.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

struct gate {
    struct server server;
    struct listener *listener;
    unsigned port;
    GArray *early; /* connections that wait for the start; NULL after it */
};

static void on_connection(void *arg, int fd)
{
    struct gate *gate = arg;
    struct error err;
    int ours = port_peer_is_ours(fd, &err);

    /* A client that cannot be served is left waiting while the step is ended. If its connection
     * were closed, Open MPI 5 would go on as a job of one rank. */
    if (ours < 0) {
        server->host->fail(server->host, err.text);
    } else if (!ours) {
        close(fd);
    } else if (gate->early) {
        g_array_append_val(gate->early, fd);
        server->host->need(server->host);
    } else {
        line_adopt(fd);
    }
}

static void *create(struct host *host, struct error *err)
{
    bool offered = host->step->offer & DIALECT_PMIX;
    cpu_set_t cpus[ATTACH_MOST_CPUS / CPU_SETSIZE];
    unsigned port = 0;
    int fd = offered ? port_listen(host->step->task_count, &port) : -1;

    if (offered && fd < 0) {
        errorf(err, "cannot listen on 127.0.0.1 for PMIx: %s", strerror(errno));
        return nullptr;
    }
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        .server = {.host = host,
                   .step = host->step,
                   .clients = g_new0(struct client, host->step->task_count),
                   .oversubscribed =
                       sched_getaffinity(0, sizeof cpus, cpus) == 0 &&
                       host->step->task_count > (unsigned)CPU_COUNT_S(sizeof cpus, cpus)},
        .listener = offered ? listener_create(host->loop, fd, on_connection, gate) : nullptr,
        .port = port,
        .early = g_array_new(FALSE, FALSE, sizeof(int)),
    };
    server = &gate->server;
    library_reserve();
    return gate;
}

/* The daemon is about to exit. */
static void destroy(void *self)
{
    const struct gate *gate = self;

    if (library)
        library->stop();
    listener_destroy(gate->listener);
}

[[gnu::format(printf, 2, 3)]]
static void add(GPtrArray *variables, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    g_ptr_array_add(variables, g_strdup_vprintf(format, args));
    va_end(args);
}

/* What PMIx_server_setup_fork() would give. Clients of every version read these, so they are fixed.
 * The hash store needs no file, which a container might not see, and it alone lets a rank
 * initialise twice and a client's libpmix differ from ours. */
static void environment(void *self, uint32_t rank, GPtrArray *variables)
{
    static const char *const versions[] = {"41", "4", "3", "21", "2"};
    const struct gate *gate = self;
    const struct step *step = server->step;
    g_autofree char *session = g_strndup(step->name, strcspn(step->name, "@"));

    /* With a namespace but no rank PMIx_Init fails. With neither, it starts a one-rank job. */
    add(variables, "PMIX_NAMESPACE=%s", step->name);
    if (!gate->listener)
        return;
    add(variables, "PMIX_RANK=%u", rank);
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        add(variables, "PMIX_SERVER_URI%s=" SERVER_NAME ".0;tcp4://127.0.0.1:%u", versions[i],
            gate->port);
    add(variables, "PMIX_VERSION=%ld.%ld.%ld", PMIX_VERSION_MAJOR, PMIX_VERSION_MINOR,
        PMIX_VERSION_RELEASE);
    add(variables, "PMIX_HOSTNAME=%s", step->hostname);
    add(variables, "PMIX_BFROP_BUFFER_TYPE=PMIX_BFROP_BUFFER_NON_DESC");
    add(variables, "PMIX_SECURITY_MODE=native");
    add(variables, "PMIX_MCA_psec=native");
    add(variables, "PMIX_GDS_MODULE=hash");
    add(variables, "PMIX_MCA_gds=hash");
    /* Loading zlib costs every client more than compression saves, and a reader may lack it. */
    add(variables, "?PMIX_MCA_pcompress=^zlib,zlibng");
    add(variables, "?PMIX_MCA_pcompress_base_silence_warning=1");
    /* PSM2's job key, which steps that connect must share. */
    add(variables, "?OMPI_MCA_orte_precondition_transports=%016x-%016x", g_str_hash(session),
        getuid());
    if (server->oversubscribed)
        add(variables, "?OMPI_MCA_mpi_oversubscribe=1");
}

static void start(void *self)
{
    struct gate *gate = self;
    g_autoptr(GArray) early = g_steal_pointer(&gate->early);

    for (guint i = 0; i < early->len; i++)
        line_adopt(g_array_index(early, int, i));
}

static void ended(void *, uint32_t local)
{
    server->clients[local].ended = true;
    wanted_review(local);
    fence_review();
    standin_catch_up();
}

const struct protocol pmix_protocol = {
    .name = "pmix",
    .create = create,
    .destroy = destroy,
    .environment = environment,
    .start = start,
    .serve = wanted_serve,
    .bequeath = wanted_bequeath,
    .ended = ended,
    .failed = library_announce_failure,
};
