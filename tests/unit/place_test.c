#include "mapping/forms.h"
#include "mapping/hostfile.h"
#include "mapping/place.h"
#include "mapping/step.h"
#include "tests/unit/mapping_support.h"

#include <sched.h>

#define SMT "package:2 [numa] l3:2 core:2 pu:2"

static struct map *random_map(GRand *dice, const struct machine *machine)
{
    uint32_t nodes = 1 + g_rand_int(dice) % 5;
    struct map *map = empty_map(nodes, 1);

    map_add_app(map, (char *[]){"./b", "", "\"caf\xc3\xa9\"\n\\", nullptr});
    /* Nodes come in the order of their first ranks, as in every map that is placed. */
    for (uint32_t i = 0, runs = nodes + roll(dice, 30); i < runs; i++)
        map_append(map, i < nodes || roll(dice, 3) ? i % nodes : roll(dice, nodes), roll(dice, 2),
                   roll(dice, 4) ? 2 : 1);
    for (uint32_t rank = 0; rank < map_size(map); rank++) {
        g_auto(hwloc_bitmap_t) cpus = hwloc_bitmap_alloc();
        uint32_t bits = roll(dice, 1 << 16);

        hwloc_bitmap_from_ulong(cpus, roll(dice, 2) ? bits : (bits & 0x5555) * 3);
        hwloc_bitmap_and(cpus, cpus, machine->usable);
        g_autofree char *list = machine_format_cpus(cpus);

        map_set_cpus(map, rank, *list && roll(dice, 9) ? list : nullptr);
        map_set_pid(map, rank, (pid_t)roll(dice, 3) * 1000);
    }
    return map;
}

static void assert_same(const struct map *a, const struct map *b, const char *form)
{
    g_autofree char *nodes_a = describe_nodes(a);
    g_autofree char *nodes_b = describe_nodes(b);
    bool json = strcmp(form, "json") == 0;

    ck_assert_str_eq(nodes_a, nodes_b);
    for (uint32_t rank = 0; (json || strcmp(form, "rankfile") == 0) && rank < map_size(a); rank++)
        g_assert_cmpstr(map_cpus(a, rank), ==, map_cpus(b, rank));
    for (uint32_t rank = 0; json && rank < map_size(a); rank++) {
        g_assert_cmpuint(map_app_of(a, rank), ==, map_app_of(b, rank));
        g_assert_cmpint(map_pid(a, rank), ==, map_pid(b, rank));
    }
    for (int i = 0; json && i < 4; i++)
        g_assert_cmpstr(map_app_argv(a, 1)[i], ==, map_app_argv(b, 1)[i]);
}

START_TEST(every_text_form_reads_back_to_the_same_map)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(_i);
    g_auto(hwloc_topology_t) topology = machine_load_topology(SMT, false, nullptr);
    g_autoptr(Machine) machine = machine_create(topology, _i ? "1-5,10-13" : nullptr, nullptr);
    g_autoptr(Allocation) hosts = hostfile_parse_list("n[0-4]", nullptr);

    for (int trial = 0; trial < 50; trial++) {
        g_autoptr(Map) map = random_map(dice, machine);

        for (const struct form *form = forms; form->name; form++) {
            g_autoptr(GString) text = g_string_new(nullptr);
            struct error err;

            ck_assert_int_eq(form->write(text, map, machine, &err), 0);
            g_autoptr(Map) back = forms_parse(form->name, text->str, hosts, machine, &err);

            ck_assert_msg(back, "%s", err.text);
            assert_same(map, back, form->name);
        }
    }
}
END_TEST

START_TEST(json_refuses_an_argument_that_it_would_change)
{
    g_autoptr(Map) map = empty_map(1, 0);
    g_autoptr(GString) text = g_string_new(nullptr);
    struct error err;

    map_append(map, 0, map_add_app(map, (char *[]){"\xff", nullptr}), 1);
    ck_assert_int_eq(forms[0].write(text, map, nullptr, &err), -1);
    assert_contains(err.text, "not UTF-8");
}
END_TEST

/* Each rank has pe whole cores, as far as they are usable, and no other rank has any of them. */
static void assert_exclusive(const struct machine *machine, char **lists, uint32_t pe)
{
    g_auto(hwloc_bitmap_t) vacant = hwloc_bitmap_dup(machine->usable);

    for (; *lists; lists++) {
        g_auto(hwloc_bitmap_t) cpus = machine_parse_cpus(*lists, nullptr);
        g_autoptr(GPtrArray) cores = machine_parts(machine, POLICY_CORE, cpus);
        g_autoptr(GPtrArray) before = machine_parts(machine, POLICY_CORE, vacant);

        ck_assert(hwloc_bitmap_isincluded(cpus, vacant));
        hwloc_bitmap_andnot(vacant, vacant, cpus);
        g_autoptr(GPtrArray) after = machine_parts(machine, POLICY_CORE, vacant);

        ck_assert_uint_eq(cores->len, pe);
        ck_assert_uint_eq(before->len - after->len, pe);
    }
}

START_TEST(ranks_get_cores_of_their_own_within_the_step_or_an_error)
{
    const char *const objects[] = {"slot", "core", "l3cache", "numa", "package", "ppr:2:package"};
    g_autoptr(GRand) dice = g_rand_new_with_seed(7);
    g_auto(hwloc_topology_t) topology = machine_load_topology(SMT, false, nullptr);
    int placed = 0;

    for (int trial = 0; trial < 300; trial++) {
        g_auto(hwloc_bitmap_t) usable = hwloc_bitmap_alloc();
        uint32_t pe = 1 + roll(dice, 2);

        hwloc_bitmap_from_ulong(usable, 1 + roll(dice, 0xffff));
        g_autofree char *list = machine_format_cpus(usable);
        g_autofree char *map_by = g_strdup_printf("%s:pe=%u", objects[trial % 6], pe);
        g_autoptr(Machine) machine = machine_create(topology, list, nullptr);
        g_autoptr(GPtrArray) cores = machine_parts(machine, POLICY_CORE, usable);
        struct step_node node = {.topology = topology,
                                 .name = "n1",
                                 .cpus = list,
                                 .map_by = map_by,
                                 .count = 1 + roll(dice, 5),
                                 .ranks = (uint32_t[5]){}};
        g_auto(GStrv) cpus = nullptr;
        g_auto(GStrv) reports = nullptr;

        if (place_step(&node, &cpus, &reports, nullptr) < 0) {
            ck_assert(trial % 6 > 1 || node.count * pe > cores->len);
            continue;
        }
        ck_assert_uint_eq(g_strv_length(cpus), node.count);
        assert_exclusive(machine, cpus, pe);
        placed++;
    }
    ck_assert_int_gt(placed, 150);
}
END_TEST

/* Ranks 1 and 3, to which Slurm gave CPUs 4 and 5 of the step's 4-11. */
static const struct {
    const char *map_by, *bind_to, *rankfile, *expected;
} steps[] = {
    {nullptr, "", nullptr, "4 5"},
    {nullptr, "none", nullptr, "4-11 4-11"},
    {"core", nullptr, nullptr, "4-5 6-7"},
    {"package", nullptr, nullptr, "4-7 8-11"},
    {"core:pe=3", ":if-supported", nullptr, "4 5"},
    {"core:pe=3", nullptr, nullptr,
     "!n2: cannot give 2 ranks 3 cores each: 4 are usable (CPUs 4-11)"},
    {"ppr:1:l2cache", nullptr, nullptr, "!n2: cannot map by l2cache"},
    {"node", nullptr, nullptr, "!use srun --distribution=cyclic"},
    {"ppr:2:node", nullptr, nullptr, "!use srun --ntasks-per-node"},
    {"numa:span", nullptr, nullptr, "!use srun --ntasks-per-node"},
    {"core:oversubscribe", nullptr, nullptr, "!use srun --overcommit"},
    {"cores", nullptr, nullptr, "!'cores' is not known here"},
    {nullptr, nullptr, "rank 0=n1 slot=99\nrank 1=N2.site slot=3\nrank 2=n1\nrank 3=+n1 slot=0:*",
     "10-11 4-7"},
    {nullptr, nullptr, "rank 0=n1\nrank 1=n2\nrank 2=n1\nrank 3=n2 slot=0", "4 4-5"},
    {nullptr, nullptr, "rank 0=n1\nrank 1=n1",
     "!:2: rank 1 is to run on n1, but Slurm has put it on n2"},
    {nullptr, nullptr, "rank 0=n1\nrank 1=+n0", "!--distribution=arbitrary"},
    {nullptr, nullptr, "rank 0=n1\nrank 1=n2",
     "!the step has a rank 3, but the rankfile ends at 1"},
};

START_TEST(a_step_is_placed_inside_its_cpus)
{
    g_auto(hwloc_topology_t) topology = machine_load_topology(SMT, false, nullptr);
    struct step_node node = {
        .topology = topology,
        .name = "n2",
        .index = 1,
        .cpus = "4-11",
        .count = 2,
        .ranks = (uint32_t[]){1, 3},
        .masks = (const char *[]){"4", "5"},
        .map_by = steps[_i].map_by,
        .bind_to = steps[_i].bind_to,
        .rankfile = steps[_i].rankfile ? scratch_file(steps[_i].rankfile, -1) : nullptr,
    };
    g_auto(GStrv) cpus = nullptr;
    g_auto(GStrv) reports = nullptr;
    struct error err;
    g_autofree char *text =
        place_step(&node, &cpus, &reports, &err) < 0 ? nullptr : g_strjoinv(" ", cpus);

    assert_outcome(text, &err, steps[_i].expected);
}
END_TEST

START_TEST(a_step_keeps_to_its_own_gpus_and_reports_them)
{
    g_autofree char *folder = g_path_get_dirname(__FILE__);
    g_autofree char *path = g_build_filename(folder, "../map/gpus.xml", nullptr);
    g_auto(hwloc_topology_t) topology = machine_load_topology(path, true, nullptr);
    struct step_node node = {.topology = topology,
                             .name = "n1",
                             .cpus = "2-7",
                             .gpus = "1,3",
                             .count = 2,
                             .ranks = (uint32_t[]){8, 9},
                             .map_by = "gpu:pe=2"};
    g_auto(GStrv) cpus = nullptr;
    g_auto(GStrv) reports = nullptr;
    struct error err;

    ck_assert_int_eq(place_step(&node, &cpus, &reports, &err), 0);
    ck_assert_str_eq(reports[0], "rank 8 on n1: [--..][##..] CPUs 4-5 near gpu 1 (0000:12:00.0)");
    ck_assert_str_eq(reports[1], "rank 9 on n1: [--##][....] CPUs 2-3 near gpu 3 (0000:82:00.0)");
    node.gpus = "4";
    ck_assert_int_eq(place_step(&node, &cpus, &reports, &err), -1);
    assert_contains(err.text, "there is no gpu 4: hwloc finds 4");
}
END_TEST

START_TEST(a_step_without_a_topology_is_placed_on_this_machine)
{
    g_autofree char *here = g_strdup_printf("%d", sched_getcpu());
    struct step_node node = {
        .name = "n1", .cpus = here, .count = 1, .ranks = (uint32_t[]){0}, .bind_to = "core"};
    g_auto(GStrv) cpus = nullptr;
    g_auto(GStrv) reports = nullptr;

    ck_assert_int_eq(place_step(&node, &cpus, &reports, nullptr), 0);
    ck_assert_str_eq(cpus[0], here);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_text_form_reads_back_to_the_same_map, 0, 2);
    tcase_add_test(tests, json_refuses_an_argument_that_it_would_change);
    tcase_add_test(tests, ranks_get_cores_of_their_own_within_the_step_or_an_error);
    tcase_add_test(tests, a_step_without_a_topology_is_placed_on_this_machine);
    ADD_CASES(tests, a_step_is_placed_inside_its_cpus, steps);
    tcase_add_test(tests, a_step_keeps_to_its_own_gpus_and_reports_them);
}
