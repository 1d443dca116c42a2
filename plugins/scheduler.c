#include "plugins/scheduler.h"

const struct scheduler *scheduler_find(struct error *err)
{
    static const struct choice *const schedulers[] = {&scheduler_slurm.choice, nullptr};

    return (const void *)select_choice("scheduler", schedulers, nullptr, nullptr, err);
}
