/* Parts of wireupd that are loaded only when a task needs them, because their libraries take longer
 * to load than the rest of the daemon takes to run. */
#ifndef WIREUP_MODULE_H
#define WIREUP_MODULE_H

#include "common/base/error.h"

struct module {
    const char *name;
    int fd;
};

/* Opens the file now, so that an upgrade while a job runs cannot mix two versions. */
struct module module_reserve(const char *name);

/* Returns the address of the module's table, wireup_NAME_module, or NULL. */
const void *module_load(const struct module *module, struct error *err);

#endif
