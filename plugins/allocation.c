#include "plugins/allocation.h"

#include "mapping/lines.h"

static const struct choice *const readers[] = {
    &allocation_slurm.choice,      &allocation_pbs.choice,   &allocation_lsf.choice,
    &allocation_gridengine.choice, &allocation_local.choice, nullptr,
};

struct allocation *allocation_read(char *const *env, const char *forced,
                                   const struct allocation_reader **reader, struct error *err)
{
    const struct allocation_reader *chosen =
        (const void *)select_choice("kind of allocation", readers, forced, env, err);
    g_autoptr(Allocation) allocation = allocation_create();
    struct error why = {"it has no hosts"};

    if (!chosen)
        return nullptr;
    if (chosen->read(env, allocation, &why) < 0 || !allocation_size(allocation)) {
        errorf(err, "cannot read the %s allocation: %s", chosen->choice.name, why.text);
        return nullptr;
    }
    if (reader)
        *reader = chosen;
    return g_steal_pointer(&allocation);
}

const char *allocation_getenv(char *const *env, const char *name)
{
    const char *value = g_environ_getenv((char **)env, name);

    return value && *value ? value : nullptr;
}

int allocation_priority_if(char *const *env, const char *name, int priority, struct error *err)
{
    if (allocation_getenv(env, name))
        return priority;
    errorf(err, "%s is not set", name);
    return CHOICE_UNUSABLE;
}

int allocation_add_counted(struct allocation *allocation, const char *name, const char *slots,
                           struct error *err)
{
    uint64_t count = 0;

    if (!slots || !g_ascii_string_to_unsigned(slots, 10, 0, UINT32_MAX, &count, nullptr))
        return errorf(err, "%.80s is not followed by a number of slots", name);
    return allocation_add(allocation, name, count, err) ? 0 : -1;
}

static int add_slot(void *allocation, char **words, unsigned, struct error *err)
{
    return allocation_add(allocation, words[0], 1, err) ? 0 : -1;
}

int allocation_add_file(struct allocation *allocation, const char *path, struct error *err)
{
    return lines_read(path, add_slot, allocation, err);
}
