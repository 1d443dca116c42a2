/* The file by which jobs find a `wireup serve`: its addresses, its port and its secret. */
#ifndef WIREUP_CONTACT_H
#define WIREUP_CONTACT_H

#include "common/base/error.h"

struct contact {
    char **hosts;
    unsigned port;
    char *secret;
};

/* Refuses a file that another user owns or can read. */
int contact_read(const char *path, struct contact *contact, struct error *err);

/* Writes a private file in one step. It replaces only an earlier contact file. */
int contact_write(const char *path, const struct contact *contact, struct error *err);

void contact_clear(struct contact *contact);

#endif
