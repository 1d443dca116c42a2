#include "client/programs.h"

#include "mapping/hostfile.h"

static void clear_program(void *data)
{
    struct program *program = data;

    g_strfreev((char **)program->argv);
    allocation_destroy((struct allocation *)program->hosts);
}

GArray *programs_create(void)
{
    GArray *programs = g_array_new(FALSE, FALSE, sizeof(struct program));

    g_array_set_clear_func(programs, clear_program);
    return programs;
}

int programs_read_count(const char *option, const char *text, uint32_t *count, struct error *err)
{
    uint64_t number = 0;

    if (text && !g_ascii_string_to_unsigned(text, 10, 1, MAP_MAX_RANKS, &number, nullptr))
        return errorf(err, "%s '%s' is not a number of ranks from 1 to %u", option, text,
                      MAP_MAX_RANKS);
    *count = number;
    return 0;
}

int programs_add(GArray *programs, const char *count, const char *hosts, char *const *argv,
                 int argc, struct error *err)
{
    struct program program = {};

    if (programs_read_count("-n", count, &program.count, err) < 0)
        return -1;
    if (hosts && !(program.hosts = hostfile_parse_list(hosts, err)))
        return errorf(err, "the hosts '%.80s': %s", hosts, err->text);
    char **copy = g_new0(char *, argc + 1);

    for (int i = 0; i < argc; i++)
        copy[i] = g_strdup(argv[i]);
    program.argv = copy;
    g_array_append_val(programs, program);
    return 0;
}
