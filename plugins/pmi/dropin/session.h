/* What libpmi and libpmi2 have in common. Each has its own copy, and so its own client. */
#ifndef WIREUP_DROPIN_SESSION_H
#define WIREUP_DROPIN_SESSION_H

#include "plugins/pmi/client.h"

/* The return codes, which have the same values in both interfaces. */
enum {
    RC_SUCCESS = 0,
    RC_FAIL = -1,
    RC_INIT = 1,
    RC_NOMEM = 2,
    RC_INVALID_ARG = 3,
    RC_INVALID_KEY = 4,
    RC_INVALID_LENGTH = 8,
    RC_OTHER = 14,       /* PMI-2's */
    RC_INVALID_KVS = 14, /* PMI-1's */
};

/* NULL outside init and finalize. */
extern struct pmi_client *session;

/* Whether a call may go ahead; `valid` says that its arguments are. */
static inline int session_check(bool valid)
{
    if (!session)
        return RC_INIT;
    return valid ? RC_SUCCESS : RC_INVALID_ARG;
}

/* These two return one of the codes above. */
int session_open(int version);
int session_close(void);
/* Returns RC_SUCCESS unless `result` is negative. The interfaces have no room for a reason, so the
 * one for -1 goes to standard error. */
int session_code(ssize_t result, const struct error *err);
/* Copies the job's name, or returns RC_INVALID_LENGTH. */
int session_job_name(char *name, int size);
/* Spawns, and fills in `errors`, which may be NULL, with a code for each program. */
int session_spawn(const struct pmi_program *programs, int count, const struct pmi_pair *preput,
                  int preput_count, char *job, size_t size, int *errors);
[[noreturn]] void session_abort(int code, const char *message);

#endif
