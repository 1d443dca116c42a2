/* Ways to start a program on other hosts, for `wireup run`. */
#ifndef WIREUP_PLUGINS_REMOTE_H
#define WIREUP_PLUGINS_REMOTE_H

#include "common/select.h"
#include "mapping/allocation.h"

#define REMOTE_VARIABLE "WIREUP_REMOTE"
#define REMOTE_SSH_VARIABLE "WIREUP_SSH"

struct remote {
    struct choice choice; /* its context is the environment */

    /* Appends the words, from g_malloc(), that go before the program's. `hosts` has one struct
     * allocation_host unless name_variable is set. It may adapt the command's environment. */
    void (*command)(GPtrArray *words, const GPtrArray *hosts, char ***environment);

    /* If set, one command serves all hosts of a component, this one included, and each finds its
     * name in this variable. */
    const char *name_variable;
    /* If set, a variable there that starts with the address of the calling host. */
    const char *address_variable;
    bool uses_shell;
    bool passes_environment;
    bool passes_input;
};

extern const struct remote remote_slurm, remote_pbs, remote_lsf, remote_gridengine, remote_ssh;

/* Returns the one that REMOTE_VARIABLE names, or else the best that applies. */
const struct remote *remote_find(char *const *env, struct error *err);

/* For the entries: adds copies of words, up to a NULL. */
[[gnu::sentinel]]
void remote_add(GPtrArray *words, ...);

/* `priority` if the variable has a value and the program is on PATH, else CHOICE_UNUSABLE. */
int remote_priority_if(char *const *env, const char *variable, const char *program, int priority,
                       struct error *err);

static inline const struct allocation_host *remote_first(const GPtrArray *hosts)
{
    return hosts->pdata[0];
}

#endif
