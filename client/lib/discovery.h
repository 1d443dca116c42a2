/* Chooses the discovery plugin, and has it find out who this process is. */
#ifndef WIREUP_LIB_DISCOVERY_H
#define WIREUP_LIB_DISCOVERY_H

#include "common/lib/discovery.h"

int discovery_open(struct discovery *d, bool seed, bool repeats);
void discovery_close(struct discovery *d);

#endif
