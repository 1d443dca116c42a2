/* Tells from a program's libraries which MPI it has, and how that finds its launcher. */
#include "client/doctor.h"

#include <dlfcn.h>
#include <string.h>

enum {
    MOST_VERSION_TEXT = 65536 /* above any MPI_MAX_LIBRARY_VERSION_STRING */
};

/* Returns the path of the first library in ldd's output whose name matches, or NULL. */
static char *find_library(const char *listing, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("^\\s*(?:%s)\\.so\\S* => (/.*) \\(0x", name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;

    return g_regex_match(regex, listing, 0, &match) ? g_match_info_fetch(match, 1) : nullptr;
}

/* The standard allows this call before MPI_Init. */
static char *name_mpi(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY);
    int (*ask)(char *, int *) = library ? dlsym(library, "MPI_Get_library_version") : nullptr;
    g_autofree char *text = g_malloc0(MOST_VERSION_TEXT);
    GString *name = g_string_new(nullptr);
    int length;

    if (!ask || ask(text, &length) != 0)
        g_string_append(name, "an MPI that does not tell its name");
    for (const char *at = text; *at && !strchr(",\n", *at); at++)
        if (!g_ascii_isspace(*at) || g_ascii_isgraph(at[1]))
            g_string_append_c(name, g_ascii_isspace(*at) ? ' ' : *at);
    return g_string_free(name, FALSE);
}

static bool is_drop_in(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);

    return g_str_has_suffix(directory, "/wireup");
}

/* Returns whether there is one. */
static bool report_pmi_libraries(const char *program, const char *listing)
{
    g_autofree char *pmix = find_library(listing, "libpmix");
    g_autofree char *pmi2 = find_library(listing, "libpmi2");
    g_autofree char *pmi1 = find_library(listing, "libpmi");
    g_autofree char *own = find_library(listing, "libwireup");

    if (pmix)
        finding_pass("%s can speak PMIx, through %s", program, pmix);
    if (pmi2)
        finding_pass("%s can speak PMI-2, through %s", program, pmi2);
    if (pmi1)
        finding_pass("%s can speak PMI-1, through %s", program, pmi1);
    if (pmi1 && !is_drop_in(pmi1))
        finding_note("Slurm's libpmi talks to srun and not to wireup; if this is it, put "
                     "%s in LD_LIBRARY_PATH",
                     WIREUP_PKGLIBDIR);
    if (own)
        finding_pass("%s can speak PMIx, PMI-1 and PMI-2, through %s", program, own);
    return pmix || pmi2 || pmi1 || own;
}

static void report_libraries(const char *program, const char *listing)
{
    g_autofree char *mpi =
        find_library(listing, "libmpi|libmpich|libmpi_abi|libmpi_(?:cray|gnu)\\w*");
    g_autofree char *name = mpi ? name_mpi(mpi) : nullptr;

    if (mpi)
        finding_pass("%s uses %s, from %s", program, name, mpi);
    if (report_pmi_libraries(program, listing))
        return;
    if (!mpi)
        finding_note("%s is linked to no MPI or PMI library; it may load one as it runs", program);
    else if (strstr(name, "Open MPI"))
        finding_pass("%s speaks PMIx, through a component that Open MPI loads", program);
    else
        finding_pass("%s links no PMI library, so it uses its MPI's own client", program);
}

void doctor_program(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);

    if (!path) {
        finding_fault("give its path, as in ./program", "%s is not a program that you can run",
                      program);
        return;
    }
    g_auto(trial_t) ldd =
        trial_run((const char *[]){"env", "LC_ALL=C", "ldd", path, nullptr}, nullptr);
    g_auto(GStrv) lines = g_strsplit(ldd.output, "\n", -1);

    if (!ldd.succeeded) {
        finding_note("%s is a script or is linked statically, so its libraries cannot be listed",
                     program);
        return;
    }
    for (char **line = lines; *line; line++)
        if (g_str_has_suffix(g_strstrip(*line), " => not found"))
            finding_fault("load the module of its MPI, or set LD_LIBRARY_PATH",
                          "%s needs %.*s, which is not found", program, (int)strcspn(*line, " "),
                          *line);
    if (!strstr(ldd.output, " => not found"))
        report_libraries(program, ldd.output);
}
