#include "plugins/slurm/options.h"

#include <string.h>

/* Options that do not take the next word as their value, in any release. */
static const char short_switches[] = "EHOQVXZhlsuv", short_optional[] = "IKk";
static const char *const long_switches[] = {"async",
                                            "bcast",
                                            "compress",
                                            "consolidate-segments",
                                            "contiguous",
                                            "debugger-test",
                                            "disable-status",
                                            "exact",
                                            "exclusive",
                                            "external-launcher",
                                            "hold",
                                            "immediate",
                                            "interactive",
                                            "kill-on-bad-exit",
                                            "label",
                                            "multi-prog",
                                            "nice",
                                            "no-allocate",
                                            "no-kill",
                                            "oom-kill-step",
                                            "overcommit",
                                            "overlap",
                                            "oversubscribe",
                                            "preserve-env",
                                            "propagate",
                                            "pty",
                                            "quiet",
                                            "quit-on-interrupt",
                                            "reboot",
                                            "resv-ports",
                                            "send-libs",
                                            "spread-job",
                                            "spread-segments",
                                            "stepmgr",
                                            "unbuffered",
                                            "use-min-nodes",
                                            "verbose",
                                            "wait-for-children",
                                            "whole",
                                            "wireup-oversubscribe",
                                            "wireup-report",
                                            "wireup-verbose",
                                            "x11"};

static bool starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool takes_next_word(const char *option)
{
    if (option[1] != '-') {
        const char *letter = option + 1 + strspn(option + 1, short_switches);
        return *letter && !letter[1] && !strchr(short_optional, *letter);
    }
    /* srun accepts any unambiguous start of a name, but --wait is an option of its own. */
    for (size_t i = 0; i < sizeof long_switches / sizeof *long_switches; i++)
        if (starts(long_switches[i], option + 2) && strcmp(option, "--wait") != 0)
            return false;
    return !strchr(option, '=');
}

/* Whether `word` is the option `name`, cut to no less than `shortest`. */
static bool abbreviates(const char *word, const char *shortest, const char *name)
{
    return starts(word, shortest) && strncmp(word, name, strcspn(word, "=")) == 0;
}

static bool chooses_cpus(const char *word)
{
    if (word[1] != '-')
        return word[1 + strspn(word + 1, short_switches)] == 'c';
    return abbreviates(word, "--cpu-b", "--cpu-bind") ||
           abbreviates(word, "--cpu_", "--cpu_bind") ||
           abbreviates(word, "--cpus-per-t", "--cpus-per-task") ||
           abbreviates(word, "--hi", "--hint");
}

size_t srun_options_read(struct srun_options *options, char *const *words)
{
    char *const *at = words;

    for (; *at && **at == '-'; at++) {
        options->multi_prog |= abbreviates(*at, "--mu", "--multi-prog");
        options->chooses_cpus |= chooses_cpus(*at);
        if (abbreviates(*at, "--exp", "--export"))
            options->export = strchr(*at, '=') ? strchr(*at, '=') + 1 : at[1];
        /* A SPANK plugin's switch is unknown here, but a value is never the last word. */
        if (takes_next_word(*at) && at[1] && at[2] && !starts(at[1], "--"))
            at++;
    }
    return at - words;
}
