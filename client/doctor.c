/* wireup doctor: checks an installation, or a program's libraries. */
#include "client/doctor.h"

#include "client/command.h"
#include "common/base/daemon.h"
#include "plugins/scheduler.h"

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
    g_auto(trial_t) daemon =
        trial_run((const char *[]){DAEMON_PATH, "--version", nullptr}, nullptr);

    if (!daemon.succeeded)
        finding_fault(INSTALL, DAEMON_PATH " does not run: %s", daemon.complaint);
    else if (strcmp(g_strchomp(daemon.output), "wireupd " PACKAGE_VERSION) != 0)
        finding_fault(INSTALL, "the daemon is %s, but this command is " PACKAGE_VERSION,
                      daemon.output);
    else
        finding_pass("%s runs", daemon.output);
}

static void check_libpmix(void)
{
    void *module = dlopen(WIREUP_LIBEXECDIR "/pmix.so", RTLD_LAZY);
    const char *(*version)(void) = module ? dlsym(module, "PMIx_Get_version") : nullptr;

    if (version)
        finding_pass("its PMIx server loads, with %.*s", (int)strcspn(version(), "(") - 1,
                     version());
    else
        finding_fault("install the libpmix that wireup was built with, or rebuild wireup",
                      "the PMIx server does not load: %s", dlerror());
}

/* Returns the host's scheduler, or NULL. */
static const struct scheduler *check_host(void)
{
    struct error why;
    const struct scheduler *scheduler = scheduler_find(&why);

    check_daemon();
    check_libpmix();
    if (scheduler)
        scheduler->check_host();
    else
        finding_note("%s, so no plugin is checked", why.text);
    return scheduler;
}

static void check_allocation(const struct scheduler *scheduler, unsigned count)
{
    g_auto(GStrv) plain = scheduler->each_node(count, false);
    g_auto(GStrv) wired = scheduler->each_node(count, true);

    doctor_nodes((const char *const *)plain, count);
    if (findings_count_faults())
        finding_note("no job was tried, because of the faults above");
    else
        doctor_exchanges((const char *const *)wired, count, scheduler->remedy);
}

static void check_installation(void)
{
    const struct scheduler *scheduler = check_host();
    unsigned count = scheduler ? scheduler->count_nodes() : 0;

    if (count)
        check_allocation(scheduler, count);
    else if (!findings_count_faults())
        doctor_exchanges((const char *[]){command_self(), "run", "--hosts=localhost:2", nullptr}, 2,
                         "see the message in troubleshooting.md");
}

static int run(int argc, char **argv)
{
    gboolean as_node = FALSE, as_task = FALSE;
    const GOptionEntry options[] = {
        {"node", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &as_node, nullptr, nullptr},
        {"exchange", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &as_task, nullptr, nullptr},
        {}};

    if (!command_parse(&command_doctor, "[PROGRAM]", options, examples, &argc, &argv))
        return EXIT_USAGE;
    if (as_task)
        return doctor_exchange_task();
    if (as_node) {
        const struct scheduler *scheduler = scheduler_find(nullptr);

        findings_speak_for(scheduler ? scheduler->node_name() : g_get_host_name());
        check_host();
        return EXIT_SUCCESS;
    }
    if (argc > 2)
        return command_fail(EXIT_USAGE, "name one program, without its arguments");
    if (argc == 2)
        doctor_program(argv[1]);
    else
        check_installation();
    return findings_count_faults() ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_doctor = {
    "doctor", "Check the installation or a program, and say how to mend each fault", run};
