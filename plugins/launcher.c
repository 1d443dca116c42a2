#include "plugins/launcher.h"

const struct launcher *launcher_find(const char *name, struct error *err)
{
    static const struct choice *const launchers[] = {&slurm_launcher.choice, &run_launcher.choice,
                                                     nullptr};

    return (const struct launcher *)select_choice("launcher", launchers, name, nullptr, err);
}
