#include "plugins/pmi/link.h"

#include "client/lib/status.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>

struct pmi_client *pmi_link;
static unsigned users;

/* If a launcher or wrapper has closed the socket, its number may now be one of the program's own
 * descriptors, which must not be written to. */
bool pmi_link_socket(const struct discovery *d, struct error *why)
{
    const char *text = discovery_get(d, "PMI_FD");
    struct sockaddr_storage peer = {0};
    guint64 fd;

    if (discovery_needs(d, "PMI_FD", 0, why) < 0)
        return false;
    if (g_ascii_string_to_unsigned(text, 10, 0, INT_MAX, &fd, NULL) &&
        getpeername((int)fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.ss_family == AF_UNIX && fcntl((int)fd, F_GETFD) == 0)
        return true;
    errorf(why, "PMI_FD=%.20s is not open (a wrapper may have closed it)", text);
    return false;
}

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
    pmi_client_close(pmi_link, NULL);
    pmi_link = NULL;
}

int pmi_link_status(ssize_t result, const char *action)
{
    if (result == PMI_ABSENT)
        return WIREUP_ERR_NOT_FOUND;
    return result < 0 ? FAIL(WIREUP_ERR_FAILED, "cannot %s: %s", action, wireup_error())
                      : WIREUP_OK;
}
