/* The jobs that the doctor tries. */
#include "client/doctor.h"

#include "client/command.h"
#include "common/base/settings.h"
#include "common/wireup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXCHANGED "exchanged among %u\n"

/* Returns false if the other protocols would only fail in the same way. */
static bool exchange(const char *const *launcher, unsigned size, const char *protocol,
                     const char *remedy)
{
    g_autofree char *expected = g_strdup_printf(EXCHANGED, size);
    gint64 start = g_get_monotonic_time();

    g_setenv(SETTING_PREFIX "PROTOCOLS", protocol, TRUE);
    g_setenv("WIREUP_DISCOVERY", protocol, TRUE);
    g_auto(trial_t) job =
        trial_run(launcher, (const char *[]){command_self(), "doctor", "--exchange", nullptr});
    if (job.succeeded && strstr(job.output, expected)) {
        finding_pass("%s: %u ranks started, swapped keys and ended in %d ms", protocol, size,
                     (int)((g_get_monotonic_time() - start) / G_TIME_SPAN_MILLISECOND));
        return true;
    }
    bool network = g_regex_match_simple("(cannot|out of) reach|(free|any) port|coordinator at",
                                        job.complaint, 0, 0);
    finding_fault(network ? "let the nodes reach this host and each other on a range of TCP ports, "
                            "and name it in the setting ports"
                          : remedy,
                  "%s: %s", protocol, job.complaint);
    return !network;
}

void doctor_exchanges(const char *const *launcher, unsigned size, const char *remedy)
{
    for (enum dialect dialect = DIALECT_PMI1; dialect <= DIALECT_PMIX; dialect <<= 1)
        if (!exchange(launcher, size, dialect_name(dialect), remedy))
            break;
}

int doctor_exchange_task(void)
{
    wireup_value_t value;
    wireup_t *w;

    if (wireup_init(0, &w) != WIREUP_OK)
        return command_fail(EXIT_FAILURE, "%s", wireup_error());
    int rank = wireup_rank(w), size = wireup_size(w), next = (rank + 1) % size;
    if (wireup_store(w, wireup_self(w), "rank", wireup_int(rank), WIREUP_GLOBAL) ||
        wireup_commit(w) || wireup_fence(w) ||
        wireup_fetch_pointer(w, wireup_peer(next), "rank", WIREUP_INT, &value))
        return command_fail(EXIT_FAILURE, "%s", wireup_error());
    if (value.as.i != next)
        return command_fail(EXIT_FAILURE, "rank %d read a wrong value from rank %d", rank, next);
    if (rank == 0)
        printf(EXCHANGED, (unsigned)size);
    return wireup_finalize(w) == WIREUP_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
