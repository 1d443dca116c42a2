/* The name and the map from a PMI-1 or PMI-2 server, or the name from PMI's variables alone. */
#include "common/lib/discovery.h"

#include "common/base/attach.h"
#include "common/lib/lineage.h"
#include "common/lib/status.h"
#include "mapping/vector.h"
#include "plugins/library.h"
#include "plugins/pmi/link.h"

#include <string.h>

static const struct discovery_variables variables = {
    .job = "PMI_JOBID",
    .rank = "PMI_RANK",
    .size = "PMI_SIZE",
};

static bool socket_is_wireups(const struct discovery *d)
{
    return discovery_from_wireup(d, "PMI_FD") && !discovery_get(d, "MPI_LOCALRANKID") &&
           lineage_age("PMI_FD", discovery_get(d, "PMI_FD")) >=
               lineage_age(ATTACH_MARKER, discovery_get(d, ATTACH_MARKER));
}

/* Launchers pass on variables but not descriptors, so an open socket is the innermost one's. */
static void pmi_prune(struct discovery *d)
{
    if (!discovery_get(d, "PMI_FD") || !discovery_has_socket(d, "PMI_FD", &d->no_server))
        return;
    if (!socket_is_wireups(d)) {
        discovery_drop(d, "SLURM_WIREUP_OFFER=");
        discovery_drop(d, "PMIX_");
        discovery_drop(d, "OMPI_");
        return;
    }
    const char *offer = discovery_get(d, "SLURM_WIREUP_OFFER");

    if (offer && !strstr(offer, "pmix"))
        discovery_drop(d, "PMIX_");
}

static int priority_of(const struct discovery *d, int version, struct error *err)
{
    int fd;

    if (discovery_number(d, "PMI_FD", false, &fd)) {
        errorf(err, "%s", wireup_error());
        return CHOICE_BROKEN;
    }
    if (!discovery_has_socket(d, "PMI_FD", err))
        return CHOICE_UNUSABLE;
    if (!pmi_link_refuses(d, version))
        return PRIORITY_SERVER;
    errorf(err, "this step offers only %s", discovery_get(d, "SLURM_WIREUP_OFFER"));
    return CHOICE_UNUSABLE;
}

static int pmi1_priority(const void *context, struct error *err)
{
    return priority_of(context, 1, err);
}

static int pmi2_priority(const void *context, struct error *err)
{
    return priority_of(context, 2, err);
}

static int pmi_map(const struct identity *me, struct wireup_map *result)
{
    char vector[PMI_VALUE_SIZE];
    ssize_t length = pmi_client_get_job_attribute(pmi_link, "PMI_process_mapping", vector,
                                                  sizeof vector, last_error());

    if (length == PMI_ABSENT || length == 0 || length >= PMI_VALUE_SIZE)
        return FAIL(WIREUP_ERR_UNSUPPORTED, "the PMI server does not tell where each rank runs");
    if (length > 0)
        result->map = map_from_vector(vector, me->size, last_error());
    return pmi_link_status(result->map ? 0 : -1, "read the job's map");
}

static int pmi_identify(struct discovery *d)
{
    struct identity *me = &d->me;
    struct wireup_map map = {};
    int status = discovery_read(d, &variables);

    if (status == WIREUP_OK)
        status = pmi_link_open(d->plugin == &discovery_pmi1 ? 1 : 2);
    if (status != WIREUP_OK)
        return status;
    const struct pmi_info *info = pmi_client_info(pmi_link);

    if (info->rank != me->rank || info->size != me->size) {
        errorf(last_error(), "the PMI server says rank %d of %d, but PMI_RANK=%d and PMI_SIZE=%d",
               info->rank, info->size, me->rank, me->size);
        pmi_link_close();
        return WIREUP_ERR_INVALID;
    }
    g_strlcpy(me->job, info->job, sizeof me->job);
    me->app = MAX(info->appnum, WIREUP_UNKNOWN);
    if (pmi_map(me, &map) == WIREUP_OK)
        library_locate(map.map, me);
    map_destroy(map.map);
    return WIREUP_OK;
}

const struct discovery_plugin discovery_pmi1 = {
    .choice = {"pmi1", pmi1_priority},
    .prune = pmi_prune,
    .identify = pmi_identify,
    .map = pmi_map,
    .leave = pmi_link_close,
};

const struct discovery_plugin discovery_pmi2 = {
    .choice = {"pmi2", pmi2_priority},
    .identify = pmi_identify,
    .map = pmi_map,
    .leave = pmi_link_close,
};

static int env_priority(const void *context, struct error *err)
{
    if (discovery_get(context, variables.size))
        return PRIORITY_STARTER;
    return discovery_needs(context, variables.rank, PRIORITY_STARTER, err);
}

static int env_identify(struct discovery *d)
{
    return discovery_read(d, &variables);
}

const struct discovery_plugin discovery_pmi_env = {
    .choice = {"pmi-env", env_priority},
    .identify = env_identify,
};
