/* What the subcommands of `wireup` share. Each is a `const struct command` in a file of its own,
 * listed in main.c. */
#ifndef WIREUP_COMMAND_H
#define WIREUP_COMMAND_H

#include <glib.h>

enum {
    EXIT_USAGE = 2
};

struct command {
    const char *name;
    const char *summary; /* one line, for `wireup --help` */
    /* argv[0] is the subcommand's name. It must answer --help. Returns the exit status. */
    int (*run)(int argc, char **argv);
};

extern const struct command command_doctor, command_map, command_run;
extern const struct command command_kv, command_ps, command_serve, command_whoami;

/* Takes the options out of argv, up to the first operand. For --help it prints the command's
 * summary, `operands`, the options and `examples`, and exits. Returns false after reporting a bad
 * option, or any operand if `operands` is NULL. */
bool command_parse(const struct command *command, const char *operands, const GOptionEntry *options,
                   const char *examples, int *argc, char ***argv);

/* Prints "wireup NAME: message" on stderr and returns `status`. */
[[gnu::format(printf, 2, 3)]]
int command_fail(int status, const char *format, ...);

/* The path of the running wireup command. */
const char *command_self(void);

#endif
