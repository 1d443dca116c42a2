/* Placement policies, in Open MPI's words. This only reads them, with libc alone, so that srun can
 * refuse a bad one before any task starts. mapping/ carries them out. */
#ifndef WIREUP_POLICY_H
#define WIREUP_POLICY_H

#include "common/base/error.h"

#include <stdint.h>

enum policy_word {
    POLICY_DEFAULT,
    POLICY_NONE,
    POLICY_SLOT,
    POLICY_NODE,
    /* Parts of a machine, the smallest first. */
    POLICY_HWTHREAD,
    POLICY_CORE,
    POLICY_L1CACHE,
    POLICY_L2CACHE,
    POLICY_L3CACHE,
    POLICY_NUMA,
    POLICY_PACKAGE,
    POLICY_GPU,
    POLICY_NIC,
    POLICY_PPR,
    POLICY_RANKFILE,
    POLICY_FILL,
    POLICY_SPAN,
    /* Qualifiers, of which "span" is one too. */
    POLICY_PE,
    POLICY_FILE,
    POLICY_OVERSUBSCRIBE,
    POLICY_NOOVERSUBSCRIBE,
    POLICY_HWTCPUS,
    POLICY_CORECPUS,
    POLICY_OVERLOAD,
    POLICY_NO_OVERLOAD,
    POLICY_IF_SUPPORTED,
};

struct policy {
    enum policy_word map_by; /* for ppr:N:OBJECT, the object */
    enum policy_word rank_by;
    enum policy_word bind_to;
    enum policy_word cpus; /* what pe counts: POLICY_HWTCPUS, POLICY_CORECPUS or the default */
    uint32_t ppr;          /* 0 if not given */
    uint32_t pe;           /* likewise */
    bool span;
    bool oversubscribe;
    bool overload;
    bool if_supported;
    const char *rankfile; /* NULL, or a path that points into an argument of policy_parse() */
};

/* Any of the texts may be NULL or empty. Words may be in any case, and cut to a unique prefix. */
int policy_parse(struct policy *policy, const char *map_by, const char *rank_by,
                 const char *bind_to, const char *rankfile, struct error *err);

/* The same under srun, where Slurm has chosen each rank's node: it also refuses what would have to
 * move a rank, and names the srun option to use. The rankfile is not opened. */
int policy_parse_step(struct policy *policy, const char *map_by, const char *bind_to,
                      const char *rankfile, struct error *err);

/* Check the words of one text, whatever the others may be. */
int policy_check_map_by(const char *text, struct error *err);
int policy_check_bind_to(const char *text, struct error *err);

const char *policy_name(enum policy_word word);

/* Whether carrying it out needs a topology that has the I/O devices. */
bool policy_needs_devices(const struct policy *policy);

#endif
