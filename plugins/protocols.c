#include "plugins/protocols.h"

#include "plugins/pmi/server.h"
#include "plugins/pmix/gate.h"

const struct protocol *const node_protocols[PROTOCOL_COUNT] = {&pmi_protocol, &pmix_protocol};
