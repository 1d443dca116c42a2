#include "plugins/pmix/gate.h"

#include "common/loop.h"
#include "common/module.h"
#include "plugins/pmix/port.h"

#include <errno.h>
#include <pmix_version.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

struct gate {
    struct host *host;
    struct gate_services services;
    struct module file;
    struct listener *listener;
    unsigned port;
    bool started, broken;
    const struct pmix_module *module;
    void *self; /* the module's */
    /* What has happened while there was no module. */
    GArray *connections, *ended, *failed;
};

static bool load(struct gate *gate)
{
    struct error err;

    if (gate->self || gate->broken)
        return gate->self;
    if ((gate->module = module_load(&gate->file, &err)))
        gate->self = gate->module->create(gate->host, &gate->services, &err);
    if (!gate->self) {
        gate->broken = true;
        gate->host->fail(gate->host, err.text);
        return false;
    }
    for (guint i = 0; i < gate->ended->len; i++)
        gate->module->protocol.ended(gate->self, g_array_index(gate->ended, uint32_t, i));
    for (guint i = 0; i < gate->failed->len; i++)
        gate->module->protocol.failed(gate->self, g_array_index(gate->failed, uint32_t, i));
    return true;
}

/* A client that cannot be served is left waiting while the step is ended. If its connection were
 * closed, Open MPI 5 would go on as a job of one rank. */
static void admit(struct gate *gate)
{
    if (!gate->started || !gate->connections->len || !load(gate))
        return;
    for (guint i = 0; i < gate->connections->len; i++)
        gate->module->adopt(gate->self, g_array_index(gate->connections, int, i));
    g_array_set_size(gate->connections, 0);
}

static void on_connection(void *arg, int fd)
{
    struct gate *gate = arg;
    struct error err;
    int ours = port_peer_is_ours(fd, &err);

    if (ours < 0) {
        gate->host->fail(gate->host, err.text);
    } else if (!ours) {
        close(fd);
    } else {
        g_array_append_val(gate->connections, fd);
        gate->host->need(gate->host);
        admit(gate);
    }
}

static void *create(struct host *host, struct error *err)
{
    bool offered = host->step->offer & DIALECT_PMIX;
    cpu_set_t cpus[8];
    unsigned port = 0;
    int fd = offered ? port_listen(host->step->task_count, &port) : -1;

    if (offered && fd < 0) {
        errorf(err, "cannot listen on 127.0.0.1 for PMIx: %s", strerror(errno));
        return NULL;
    }
    struct gate *gate = g_new(struct gate, 1);
    *gate = (struct gate){
        .host = host,
        .services = {port_capture, port_hand_over,
                     sched_getaffinity(0, sizeof cpus, cpus) == 0 &&
                         host->step->task_count > (unsigned)CPU_COUNT_S(sizeof cpus, cpus)},
        .file = module_reserve("pmix"),
        .listener = offered ? listener_create(host->loop, fd, on_connection, gate) : NULL,
        .port = port,
        .connections = g_array_new(FALSE, FALSE, sizeof(int)),
        .ended = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .failed = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
    };
    return gate;
}

static void destroy(void *self)
{
    struct gate *gate = self;

    if (gate->self)
        gate->module->protocol.destroy(gate->self);
    listener_destroy(gate->listener);
    g_array_unref(gate->connections);
    g_array_unref(gate->ended);
    g_array_unref(gate->failed);
    g_free(gate);
}

static void add(GPtrArray *variables, const char *format, ...) G_GNUC_PRINTF(2, 3);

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
    const struct step *step = gate->host->step;
    g_autofree char *session = g_strndup(step->name, strcspn(step->name, "@"));

    /* With a namespace but no rank PMIx_Init fails. With neither, it starts a one-rank job. */
    add(variables, "PMIX_NAMESPACE=%s", step->name);
    if (!gate->listener)
        return;
    add(variables, "PMIX_RANK=%u", rank);
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        add(variables, "PMIX_SERVER_URI%s=" GATE_SERVER_NAME ".0;tcp4://127.0.0.1:%u", versions[i],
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
    if (gate->services.oversubscribed)
        add(variables, "?OMPI_MCA_mpi_oversubscribe=1");
}

static void start(void *self)
{
    struct gate *gate = self;

    gate->started = true;
    admit(gate);
}

static void answer_nothing(outcome_fn *done, void *arg)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    done(arg, &(struct outcome){STATUS_NOT_FOUND, nothing, 0});
}

static void serve(void *self, uint32_t rank, const char *key, unsigned timeout, outcome_fn *done,
                  void *arg)
{
    struct gate *gate = self;

    if (load(gate))
        gate->module->protocol.serve(gate->self, rank, key, timeout, done, arg);
    else
        answer_nothing(done, arg);
}

static void bequeath(void *self, uint32_t local, bool all, outcome_fn *done, void *arg)
{
    const struct gate *gate = self;

    if (gate->self)
        gate->module->protocol.bequeath(gate->self, local, all, done, arg);
    else
        answer_nothing(done, arg);
}

static void ended(void *self, uint32_t local)
{
    const struct gate *gate = self;

    if (gate->self)
        gate->module->protocol.ended(gate->self, local);
    else
        g_array_append_val(gate->ended, local);
}

static void failed(void *self, uint32_t rank)
{
    const struct gate *gate = self;

    if (gate->self)
        gate->module->protocol.failed(gate->self, rank);
    else
        g_array_append_val(gate->failed, rank);
}

const struct protocol pmix_protocol = {"pmix", create, destroy,  environment, start,
                                       NULL,   serve,  bequeath, ended,       failed};
