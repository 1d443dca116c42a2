/* spank_wireup.so: site settings, srun options, and the tasks' exit statuses.
 *
 * It is loaded for every srun, sbatch, salloc and step, so it does nothing that could fail one that
 * does not use wireup. */
#include "common/base/attach.h"
#include "common/base/policy.h"
#include "plugins/slurm/hooks.h"

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

SPANK_PLUGIN(wireup, 1)
PLUGIN_STAMP(SLURM_VERSION_NUMBER);

enum {
    NEEDS_VALUE = 1,
    MAY_HAVE_VALUE = 2
};

static struct settings options;

/* Returns NULL unless this process has loaded the mpi plugin, as it does for --mpi=wireup. */
static const struct plugin_hooks *find_hooks(void)
{
    void *library = dlopen(HOOKS_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    const struct plugin_hooks *hooks = library ? dlsym(library, HOOKS_SYMBOL) : nullptr;

    if (library)
        dlclose(library);
    if (hooks && strcmp(hooks->version, PACKAGE_VERSION) != 0) {
        slurm_error("wireup: spank_wireup.so is version %s, but " HOOKS_LIBRARY " is %s",
                    PACKAGE_VERSION, hooks->version);
        return nullptr;
    }
    return hooks;
}

static int take_option(int id, const char *value, int remote)
{
    struct error err;

    if (remote)
        return 0;
    char *copy = value && (*value || setting_needs_value(id)) ? strdup(value) : nullptr;
    if (settings_set(&options, id, copy, &err) == 0)
        return 0; // NOLINT(clang-analyzer-unix.Malloc): the settings keep it
    slurm_error("wireup: %s", err.text);
    free(copy);
    return -1;
}

int slurm_spank_init(spank_t spank, int, char **)
{
    spank_context_t context = spank_context();

    /* Inside a task, a new step or job must not inherit the task's identity. */
    if (context == S_CTX_LOCAL || context == S_CTX_ALLOCATOR)
        attach_forget(&attach_own_environment);
    if (context != S_CTX_LOCAL && context != S_CTX_REMOTE)
        return 0;
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        char name[SPANK_OPTION_MAXLEN];

        snprintf(name, sizeof name, "wireup-%s", setting->name);
        struct spank_option option = {name,
                                      (char *)(setting->argument ? setting->argument : "yes|no"),
                                      (char *)setting->help,
                                      setting_needs_value(id) ? NEEDS_VALUE : MAY_HAVE_VALUE,
                                      id,
                                      take_option};
        spank_option_register(spank, &option);
    }
    return 0;
}

/* Now, and not after the job has waited its turn. */
int slurm_spank_init_post_opt(spank_t, int, char **)
{
    const char *const *values = options.values;
    struct policy policy;
    struct error err;

    if (spank_context() != S_CTX_LOCAL ||
        policy_parse_step(&policy, values[SETTING_MAP_BY], values[SETTING_BIND_TO],
                          values[SETTING_RANKFILE], &err) == 0)
        return 0;
    /* An optional plugin's failure would not stop srun. */
    slurm_error("wireup: %s", err.text);
    exit(EXIT_FAILURE);
}

int slurm_spank_local_user_init(spank_t, int argc, char **argv)
{
    const struct plugin_hooks *hooks = find_hooks();
    struct settings site = {};
    struct error err;

    if (!hooks)
        return 0;
    for (int i = 0; i < argc; i++)
        if (settings_assign(&site, argv[i], &err) < 0)
            slurm_error("wireup: ignoring '%s' in plugstack.conf: %s", argv[i], err.text);
    hooks->choose(&options, &site);
    return 0;
}

int slurm_spank_user_init(spank_t spank, int, char **)
{
    const struct plugin_hooks *hooks = find_hooks();
    char *cores;

    if (hooks)
        hooks->promise_exits();
    if (hooks && spank_get_item(spank, S_STEP_ALLOC_CORES, &cores) == ESPANK_SUCCESS && cores)
        hooks->note_cores(cores);
    return 0;
}

int slurm_spank_task_exit(spank_t spank, int, char **)
{
    const struct plugin_hooks *hooks = find_hooks();
    uint32_t task_count;
    int local, status;

    if (hooks && spank_get_item(spank, S_TASK_ID, &local) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_TASK_EXIT_STATUS, &status) == ESPANK_SUCCESS &&
        spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &task_count) == ESPANK_SUCCESS)
        hooks->task_exit(local, status, task_count);
    return 0;
}
