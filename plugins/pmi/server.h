/* PMI-1 and PMI-2 as a protocol of the node daemon. feed() needs a whole message in one piece, and
 * one can be as long as WIRE_MESSAGE_MAX. */
#ifndef WIREUP_PMI_SERVER_H
#define WIREUP_PMI_SERVER_H

#include "common/base/wire.h"
#include "common/protocol.h"

extern const struct protocol pmi_protocol;

#endif
