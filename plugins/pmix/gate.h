/* PMIx as a protocol of the node daemon: the tasks' variables, and a loopback port that leads to
 * the server. */
#ifndef WIREUP_PMIX_GATE_H
#define WIREUP_PMIX_GATE_H

#include "common/protocol.h"

extern const struct protocol pmix_protocol;

#endif
