/* libwireup's connection to a PMI server, which discovery and the pmi backend share. */
#ifndef WIREUP_PMI_LINK_H
#define WIREUP_PMI_LINK_H

#include "common/lib/discovery.h"
#include "plugins/pmi/client.h"

/* Valid from the first pmi_link_open() to the last pmi_link_close(). */
extern struct pmi_client *pmi_link;

/* Whether the server is known not to take this version of PMI. */
bool pmi_link_refuses(const struct discovery *d, int version);

int pmi_link_open(int version);
void pmi_link_close(void);

/* Turns the client's result, whose reason is in last_error(), into a status. */
int pmi_link_status(ssize_t result, const char *action);

#endif
