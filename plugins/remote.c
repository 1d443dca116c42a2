#include "plugins/remote.h"

#include "plugins/allocation.h"

const struct remote *remote_find(char *const *env, struct error *err)
{
    static const struct choice *const remotes[] = {&remote_slurm.choice, &remote_pbs.choice,
                                                   &remote_lsf.choice,   &remote_gridengine.choice,
                                                   &remote_ssh.choice,   nullptr};

    return (const void *)select_choice("remote starter", remotes,
                                       allocation_getenv(env, REMOTE_VARIABLE), env, err);
}

void remote_add(GPtrArray *words, ...)
{
    va_list args;

    va_start(args, words);
    for (const char *word; (word = va_arg(args, const char *));)
        g_ptr_array_add(words, g_strdup(word));
    va_end(args);
}

int remote_priority_if(char *const *env, const char *variable, const char *program, int priority,
                       struct error *err)
{
    if (allocation_priority_if(env, variable, priority, err) < 0)
        return CHOICE_UNUSABLE;
    g_autofree char *path = g_find_program_in_path(program);

    if (path)
        return priority;
    errorf(err, "%s is not on PATH", program);
    return CHOICE_UNUSABLE;
}
