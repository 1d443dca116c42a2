#include "plugins/scheduler.h"

const struct scheduler *scheduler_find(struct error *err)
{
    static const struct choice *const schedulers[] = {&scheduler_slurm.choice, NULL};

    return (const void *)select_choice("scheduler", schedulers, NULL, NULL, err);
}
