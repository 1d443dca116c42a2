/* The protocols that a node daemon serves. */
#ifndef WIREUP_PLUGINS_PROTOCOLS_H
#define WIREUP_PLUGINS_PROTOCOLS_H

#include "common/protocol.h"

enum {
    PROTOCOL_COUNT = 2
};

extern const struct protocol *const node_protocols[PROTOCOL_COUNT];

#endif
