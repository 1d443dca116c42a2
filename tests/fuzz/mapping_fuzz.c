/* Gives the input to every parser of mapping/. What one accepts must be written and read back. */
#include "mapping/forms.h"
#include "mapping/hostfile.h"
#include "mapping/hostlist.h"
#include "mapping/place.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A few bytes can rightly describe a million hosts, which takes too long to be worth repeating. */
static bool is_costly(const char *text)
{
    double product = 1;

    for (const char *at = text; *(at += strcspn(at, G_CSET_DIGITS));) {
        double number = (double)g_ascii_strtoull(at, (char **)&at, 10);

        if (number <= MAP_MAX_RANKS && number > 9)
            product *= number;
    }
    return product > 20000;
}

static void try_host_list(const char *text)
{
    g_autoptr(GPtrArray) names = hostlist_expand(text, nullptr);

    if (!names)
        return;
    g_autofree char *folded = hostlist_fold((const char *const *)names->pdata, names->len);
    g_autoptr(GPtrArray) back = hostlist_expand(folded, nullptr);

    g_assert_true(back && back->len == names->len);
    for (guint i = 0; i < names->len; i++)
        g_assert_cmpstr(back->pdata[i], ==, names->pdata[i]);
}

static void try_hosts(struct allocation *hosts)
{
    const struct program program = {.count = 5, .hosts = hosts};
    const struct dealing dealing = {.oversubscribe = true};
    struct error err;
    g_autoptr(Map) map = hosts ? slots_place(hosts, &program, 1, dealing, &err) : nullptr;

    g_assert_true(!map || map_size(map) == program.count);
    allocation_destroy(hosts);
}

/* A hostfile that starts with a host whose name is a number reads as the explicit form. */
static bool is_ambiguous(const struct form *form, const struct map *map)
{
    const char *first = map_node_name(map, map_node_of(map, 0));

    return strcmp(form->name, "slurm-hostfile") == 0 && !first[strspn(first, G_CSET_DIGITS)];
}

static void try_saved_map(const char *text, const struct machine *machine)
{
    struct error err;
    g_autoptr(Map) map = forms_parse("input", text, nullptr, machine, &err);

    for (const struct form *form = forms; map && form->name; form++) {
        g_autoptr(GString) out = g_string_new(nullptr);

        if (form->write(out, map, machine, &err) < 0 || is_ambiguous(form, map))
            continue;
        g_autoptr(Map) back = forms_parse(form->name, out->str, nullptr, machine, &err);

        g_assert_true(back && map_size(back) == map_size(map));
    }
}

static void try_policy(const char *text, const struct machine *machine)
{
    g_auto(GStrv) parts = g_strsplit(text, " ", 2);
    g_autoptr(Allocation) hosts = hostfile_parse_list("a:9,b", nullptr);
    struct policy policy;
    struct error err;

    if (*parts && policy_parse(&policy, parts[0], nullptr, parts[1], nullptr, &err) == 0 &&
        !policy.rankfile)
        map_destroy(place_job(hosts, machine, &policy, &(struct program){.count = 11}, 1, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct machine *machine;
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
    struct error err;

    if (!machine)
        machine = machine_create(
            machine_load_topology("package:2 [numa] l3:2 core:2 pu:2", false, nullptr), "1-12",
            nullptr);
    if (is_costly(text))
        return 0;
    g_autoptr(GArray) counts = hostlist_expand_counts(text, &err);

    try_host_list(text);
    try_hosts(hostfile_parse_list(text, &err));
    try_hosts(hostfile_parse("input", text, &err));
    try_saved_map(text, machine);
    try_policy(text, machine);
    return 0;
}
