#include "common/module.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>

#define MODULE_PATH WIREUP_LIBEXECDIR "/%s.so"

struct module module_reserve(const char *name)
{
    g_autofree char *path = g_strdup_printf(MODULE_PATH, name);

    /* Every module uses hwloc, whose plugins take many times longer to load than all else. They
     * add only devices that a step may not be allowed to see. Set before any thread exists. */
    setenv("HWLOC_PLUGINS_PATH", "/dev/null", 0);
    return (struct module){name, open(path, O_RDONLY | O_CLOEXEC)};
}

const void *module_load(const struct module *module, struct error *err)
{
    g_autofree char *path = module->fd < 0 ? g_strdup_printf(MODULE_PATH, module->name)
                                           : g_strdup_printf("/proc/self/fd/%d", module->fd);
    g_autofree char *symbol = g_strdup_printf("wireup_%s_module", module->name);
    void *library = dlopen(path, RTLD_LAZY);
    const void *table = library ? dlsym(library, symbol) : nullptr;

    if (!table)
        errorf(err, "cannot load " MODULE_PATH ": %s", module->name, dlerror());
    return table;
}
