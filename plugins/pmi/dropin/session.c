#include "plugins/pmi/dropin/session.h"

#include "common/base/wire.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pmi_client *session;

/* A process that is one of several must not take itself for a job of one rank. */
static int check_alone(struct error *err)
{
    static const char *const sizes[] = {"PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"};
    static const char *const servers[] = {"PMI_PORT", "PMIX_RANK"};
    const char *sign = nullptr;

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (wire_to_int(getenv(sizes[i]), 1) > 1)
            sign = sizes[i];
    }
    for (size_t i = 0; i < sizeof servers / sizeof *servers; i++) {
        if (getenv(servers[i]))
            sign = servers[i];
    }
    if (!sign)
        return 0;
    return errorf(err,
                  "%s shows that this process is part of a job, but there is no PMI_FD to reach "
                  "its PMI server by; start it with srun --mpi=wireup",
                  sign);
}

int session_open(int version)
{
    struct error err;

    if (session)
        return RC_SUCCESS;
    if (getenv("PMI_FD"))
        session = pmi_client_open(version, &err);
    else if (check_alone(&err) == 0)
        session = pmi_client_open_alone(&err);
    return session_code(session ? 0 : -1, &err);
}

int session_close(void)
{
    struct pmi_client *client = session;
    struct error err;

    session = nullptr;
    return session_code(pmi_client_close(client, &err), &err);
}

int session_code(ssize_t result, const struct error *err)
{
    if (result == -1)
        fprintf(stderr, "wireup: %s\n", err->text);
    return result < 0 ? RC_FAIL : RC_SUCCESS;
}

int session_job_name(char *name, int size)
{
    int code = session_check(name != nullptr);

    if (code)
        return code;
    if (size <= 0 || snprintf(name, size, "%s", pmi_client_info(session)->job) >= size)
        return RC_INVALID_LENGTH;
    return RC_SUCCESS;
}

int session_spawn(const struct pmi_program *programs, int count, const struct pmi_pair *preput,
                  int preput_count, char *job, size_t size, int *errors)
{
    struct error err;
    int code = session_code(
        pmi_client_spawn(session, programs, count, preput, preput_count, job, size, &err), &err);

    /* Slurm promises one for each program. MPICH has one for each process, which it has zeroed. */
    for (int i = 0; errors && i < count; i++)
        errors[i] = code;
    return code;
}

void session_abort(int code, const char *message)
{
    if (session)
        pmi_client_abort(session, code, message);
    else if (message)
        fprintf(stderr, "%s\n", message);
    exit(code);
}
