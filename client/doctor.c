/* wireup doctor: checks an installation, or a program's libraries. */
#include "client/doctor.h"

#include "client/command.h"
#include "common/base/daemon.h"
#include "plugins/slurm/doctor.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INSTALL "install wireup " PACKAGE_VERSION " at the same path on every host"

static const char examples[] =
    "It exits with status 1 if it finds a fault.\n\n"
    "Examples:\n"
    "  wireup doctor                check this host, and run a job on it over each protocol\n"
    "  salloc -N4 wireup doctor     the same on four nodes, through srun\n"
    "  wireup doctor ./program      say which MPI and which PMI it is linked to\n";

static void check_daemon(void)
{
    g_auto(outcome_t) daemon = doctor_run((const char *[]){DAEMON_PATH, "--version", NULL}, NULL);

    if (!daemon.succeeded)
        doctor_fault(INSTALL, DAEMON_PATH " does not run: %s", daemon.complaint);
    else if (strcmp(g_strchomp(daemon.output), "wireupd " PACKAGE_VERSION) != 0)
        doctor_fault(INSTALL, "the daemon is %s, but this command is " PACKAGE_VERSION,
                     daemon.output);
    else
        doctor_pass("%s runs", daemon.output);
}

static void check_libpmix(void)
{
    void *module = dlopen(WIREUP_LIBEXECDIR "/pmix.so", RTLD_LAZY);
    const char *(*version)(void) = module ? dlsym(module, "PMIx_Get_version") : NULL;

    if (version)
        doctor_pass("its PMIx server loads, with %.*s", (int)strcspn(version(), "(") - 1,
                    version());
    else
        doctor_fault("install the libpmix that wireup was built with, or rebuild wireup",
                     "the PMIx server does not load: %s", dlerror());
}

static void check_host(void)
{
    check_daemon();
    check_libpmix();
    slurm_doctor_host();
}

static int run(int argc, char **argv)
{
    gboolean as_node = FALSE, as_task = FALSE;
    const GOptionEntry options[] = {
        {"node", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &as_node, NULL, NULL},
        {"exchange", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &as_task, NULL, NULL},
        {0}};

    if (!command_parse(&command_doctor, "[PROGRAM]", options, examples, &argc, &argv))
        return EXIT_USAGE;
    if (as_task)
        return doctor_exchange_task();
    if (as_node) {
        doctor_speak_for(slurm_doctor_node_name());
        check_host();
        return EXIT_SUCCESS;
    }
    if (argc > 2)
        return command_fail(EXIT_USAGE, "name one program, without its arguments");
    if (argc == 2) {
        doctor_program(argv[1]);
    } else {
        check_host();
        if (!slurm_doctor_allocation() && !doctor_fault_count())
            doctor_exchanges((const char *[]){doctor_self(), "run", "--hosts=localhost:2", NULL}, 2,
                             "see the message in troubleshooting.md");
    }
    return doctor_fault_count() ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_doctor = {
    "doctor", "Check the installation or a program, and say how to mend each fault", run};
