/* The wireup command: finds the subcommand and runs it. */
#include "client/command.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct command command_help;

/* In the order that --help lists them. Declare each in command.h. */
static const struct command *const commands[] = {
    &command_run, &command_map,   &command_ps,     &command_whoami,
    &command_kv,  &command_serve, &command_doctor, &command_help,
};

static void print_usage(FILE *out)
{
    fputs("Usage: wireup COMMAND [OPTION...]\n"
          "       wireup --version\n\n"
          "Starts, places and inspects parallel jobs that use PMI-1, PMI-2 or PMIx.\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  srun --mpi=wireup -n 8 ./program     run a program of any MPI under Slurm\n"
          "  wireup run -n 8 ./program            the same anywhere, with no set-up\n"
          "  wireup map -n 8 --map-by package     see where eight ranks would go\n"
          "  wireup help map                      a command's options and examples\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    command_fail(EXIT_USAGE, "there is no command '%s'; 'wireup help' lists them", name);
    return nullptr;
}

static int dispatch(int argc, char **argv)
{
    const struct command *command = find_command(argv[0]);

    if (!command)
        return EXIT_USAGE;
    g_autofree char *name = g_strconcat("wireup ", command->name, nullptr);

    g_set_prgname(name);
    return command->run(argc, argv);
}

static int run_help(int argc, char **argv)
{
    if (!command_parse(&command_help, "[COMMAND]", nullptr, "Example:\n  wireup help map\n", &argc,
                       &argv))
        return EXIT_USAGE;
    if (argc > 1)
        return dispatch(2, (char *[]){argv[1], "--help", nullptr});
    print_usage(stdout);
    return EXIT_SUCCESS;
}

static const struct command command_help = {"help", "Show how to use a command", run_help};

int main(int argc, char **argv)
{
    int status = EXIT_SUCCESS;

    /* GLib converts options and help text by the locale's character set. Numbers stay in "C". */
    setlocale(LC_CTYPE, "");
    g_set_prgname("wireup");
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        puts(PACKAGE_STRING);
    else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
        print_usage(stdout);
    else
        status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_fail(status ? status : EXIT_FAILURE, "cannot write the output: %s",
                            strerror(errno));
    return status;
}
