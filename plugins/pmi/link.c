#include "plugins/pmi/link.h"

#include "common/lib/status.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

struct pmi_client *pmi_link;
static unsigned users;

bool pmi_link_refuses(const struct discovery *d, int version)
{
    const char *offer = discovery_get(d, "SLURM_WIREUP_OFFER");

    return offer && !strstr(offer, version == 1 ? "pmi1" : "pmi2");
}

int pmi_link_open(int version)
{
    if (!pmi_link)
        pmi_link = pmi_client_open(version, last_error());
    if (!pmi_link)
        return FAIL(WIREUP_ERR_NO_SERVER, "the PMI server does not answer (%s)", wireup_error());
    users++;
    return WIREUP_OK;
}

/* Every MPI but Open MPI talks on the same socket, which most servers close at the first finalize.
 */
static bool mpi_will_finalize(void)
{
    int (*initialized)(int *) = dlsym(RTLD_DEFAULT, "MPI_Initialized");
    int flag = 0;

    return initialized && !dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") && initialized(&flag) == 0 &&
           flag;
}

void pmi_link_close(void)
{
    if (--users > 0 || mpi_will_finalize())
        return;
    pmi_client_close(pmi_link, nullptr);
    pmi_link = nullptr;
}

int pmi_link_status(ssize_t result, const char *action)
{
    if (result == PMI_ABSENT)
        return WIREUP_ERR_NOT_FOUND;
    return result < 0 ? FAIL(WIREUP_ERR_FAILED, "cannot %s: %s", action, wireup_error())
                      : WIREUP_OK;
}
