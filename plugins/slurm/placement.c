#include "plugins/slurm/placement.h"

#include "common/base/launch.h"
#include "common/base/policy.h"
#include "plugins/slurm/options.h"

#include <argz.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int check(const struct settings *settings, struct policy *policy, struct error *err)
{
    return policy_parse_step(policy, settings->values[SETTING_MAP_BY],
                             settings->values[SETTING_BIND_TO], settings->values[SETTING_RANKFILE],
                             err);
}

int placement_resolve(struct settings *resolved, const struct settings *options,
                      const struct settings *site, struct error *err)
{
    struct settings rest = *site;
    struct policy policy;

    settings_drop_placement(&rest);
    return settings_resolve(resolved, options, &rest, err) < 0 ? -1 : check(resolved, &policy, err);
}

static bool variables_choose_cpus(void)
{
    static const char *const names[] = {"SLURM_CPU_BIND", "SLURM_HINT", "SLURM_CPUS_PER_TASK",
                                        "SRUN_CPUS_PER_TASK"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return true;
    return false;
}

static bool options_choose_cpus(char *words, size_t length)
{
    char **argv = calloc(argz_count(words, length) + 1, sizeof *argv);
    struct srun_options options = {};

    if (!argv)
        return true;
    argz_extract(words, length, argv);
    for (char **at = argv; *at; at++)
        if (at == argv || strcmp(*at, ":") == 0)
            srun_options_read(&options, at + 1);
    free(argv);
    return options.chooses_cpus;
}

static int check_site(const struct settings *site, struct error *err)
{
    struct policy policy;

    if (check(site, &policy, err) < 0)
        return -1;
    if (policy.rankfile && access(policy.rankfile, R_OK) < 0)
        return errorf(err, "cannot read %s: %s", policy.rankfile, strerror(errno));
    return 0;
}

bool placement_adopt_site(struct settings *resolved, const struct settings *site, char *words,
                          size_t length)
{
    struct error err;

    /* A spawned step overlaps its parent, whose cores the policy would give it. */
    if (getenv(LAUNCH_PARENT_VARIABLE) || !settings_have_placement(site) ||
        settings_have_placement(resolved) || variables_choose_cpus() ||
        options_choose_cpus(words, length))
        return false;
    if (check_site(site, &err) < 0) {
        dprintf(STDERR_FILENO, "wireup: ignoring the placement in plugstack.conf: %s\n", err.text);
        return false;
    }
    for (int id = 0; id < SETTING_COUNT; id++)
        if (setting_is_placement(id) && site->values[id])
            resolved->values[id] = site->values[id];
    return true;
}
