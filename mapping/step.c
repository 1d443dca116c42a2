#include "mapping/step.h"

#include "mapping/allocation.h"
#include "mapping/bind.h"
#include "mapping/rankfile.h"

/* What a policy gives each local task; NULL leaves it alone. */
struct outcome {
    char **cpus;
    char **devices;
};

static int check_hosts(const struct step_node *node, const struct rankfile *rankfile,
                       struct error *err)
{
    g_autoptr(Allocation) here = allocation_create();
    g_autofree char *relative = g_strdup_printf("+n%u", node->index);

    if (!allocation_add(here, node->name, 1, err))
        return -1;
    for (uint32_t i = 0; i < node->count; i++) {
        uint32_t rank = node->ranks[i];
        struct error why;

        if (rank >= rankfile_size(rankfile))
            return errorf(err, "the step has a rank %u, but the rankfile ends at %u", rank,
                          rankfile_size(rankfile) - 1);
        if (node->dealt)
            continue;
        const char *host = rankfile_host(rankfile, rank);

        if (*host == '+' ? g_ascii_strcasecmp(host, relative) == 0
                         : allocation_find(here, host, nullptr) != nullptr)
            continue;
        errorf(&why,
               "rank %u is to run on %.80s, but Slurm has put it on %s; use srun "
               "--distribution=arbitrary, with SLURM_HOSTFILE naming the output of "
               "'wireup map --rankfile FILE --format slurm-hostfile'",
               rank, host, node->name);
        return rankfile_blame(rankfile, rank, why.text, err);
    }
    return 0;
}

static int follow_rankfile(const struct step_node *node, const struct machine *machine,
                           const struct policy *policy, struct outcome outcome, struct error *err)
{
    g_autoptr(Rankfile) rankfile = rankfile_read(machine, policy, err);

    if (!rankfile || check_hosts(node, rankfile, err) < 0)
        return -1;
    g_autoptr(GPtrArray) lists = rankfile_bind(rankfile, node->ranks, node->count, err);

    for (uint32_t i = 0; lists && i < node->count; i++)
        outcome.cpus[i] = g_strdup(lists->pdata[i]);
    return lists ? 0 : -1;
}

static int follow_policy(const struct step_node *node, const struct machine *machine,
                         const struct policy *policy, struct outcome outcome, struct error *err)
{
    g_autoptr(GArray) bindings = bind_ranks(machine, policy, node->count, err);

    for (guint i = 0; bindings && i < bindings->len; i++) {
        outcome.cpus[i] = g_strdup(g_array_index(bindings, struct binding, i).cpus);
        outcome.devices[i] = g_strdup(g_array_index(bindings, struct binding, i).device);
    }
    return bindings ? 0 : -1;
}

static char *report(const struct step_node *node, const struct machine *machine, uint32_t task,
                    struct outcome outcome, struct error *err)
{
    g_auto(hwloc_bitmap_t) cpus = machine_parse_cpus(outcome.cpus[task], err);

    if (!cpus)
        return nullptr;
    g_autofree char *picture = machine_picture(machine, cpus);
    const char *device = outcome.devices[task];

    return g_strdup_printf("rank %u on %s: %s CPU%s %s%s%s", node->ranks[task], node->name, picture,
                           hwloc_bitmap_weight(cpus) == 1 ? "" : "s", outcome.cpus[task],
                           device ? " near " : "", device ? device : "");
}

static int place_tasks(const struct step_node *node, const struct policy *policy,
                       struct outcome outcome, char **reports, struct error *err)
{
    g_auto(hwloc_topology_t) own =
        node->topology ? nullptr
                       : machine_load_topology(nullptr, policy_needs_devices(policy), err);
    hwloc_topology_t topology = node->topology ? node->topology : own;
    g_autoptr(Machine) machine = topology ? machine_create(topology, node->cpus, err) : nullptr;
    bool asked = (node->map_by && *node->map_by) || (node->bind_to && *node->bind_to);

    if (!machine)
        return -1;
    machine->gpus = node->gpus;
    if (policy->rankfile ? follow_rankfile(node, machine, policy, outcome, err) < 0
                         : asked && follow_policy(node, machine, policy, outcome, err) < 0)
        return -1;
    for (uint32_t i = 0; i < node->count; i++) {
        if (!outcome.cpus[i] && node->masks && policy->bind_to != POLICY_NONE)
            outcome.cpus[i] = g_strdup(node->masks[i]);
        if (!outcome.cpus[i])
            outcome.cpus[i] = machine_format_cpus(machine->usable);
        reports[i] = report(node, machine, i, outcome, err);
        if (!reports[i])
            return -1;
    }
    return 0;
}

int place_step(const struct step_node *node, char ***cpus, char ***reports, struct error *err)
{
    struct policy policy;
    struct error why;

    if (node->dealt
            ? policy_parse(&policy, node->map_by, node->rank_by, node->bind_to, node->rankfile,
                           err) < 0
            : policy_parse_step(&policy, node->map_by, node->bind_to, node->rankfile, err) < 0)
        return -1;
    policy.oversubscribe |= node->dealt && node->oversubscribe;
    struct outcome outcome = {g_new0(char *, node->count + 1), g_new0(char *, node->count + 1)};
    g_auto(GStrv) lines = g_new0(char *, node->count + 1);
    int status = place_tasks(node, &policy, outcome, lines, &why);

    g_strfreev(outcome.devices);
    if (status < 0) {
        for (uint32_t i = 0; i < node->count; i++)
            g_free(outcome.cpus[i]);
        g_free(outcome.cpus);
        return errorf(err, "%s: %s", node->name, why.text);
    }
    *cpus = outcome.cpus;
    *reports = g_steal_pointer(&lines);
    return 0;
}
