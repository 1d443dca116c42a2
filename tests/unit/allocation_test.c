#include "mapping/hostfile.h"
#include "mapping/slots.h"
#include "plugins/allocation.h"
#include "tests/unit/mapping_support.h"

/* "user@a:4/8+1 b": slots if counted, max_slots, component. Takes the allocation. */
static void assert_hosts(struct allocation *hosts, const struct error *err, const char *expected)
{
    g_autoptr(GString) text = g_string_new(nullptr);

    for (uint32_t i = 0; hosts && i < allocation_size(hosts); i++) {
        const struct allocation_host *host = allocation_host(hosts, i);

        g_string_append_printf(text, "%s%s%s%s", i ? " " : "", host->user ? host->user : "",
                               host->user ? "@" : "", host->name);
        if (host->counted)
            g_string_append_printf(text, ":%u", host->slots);
        if (host->max_slots)
            g_string_append_printf(text, "/%u", host->max_slots);
        if (host->component)
            g_string_append_printf(text, "+%u", host->component);
    }
    assert_outcome(hosts ? text->str : nullptr, err, expected);
    allocation_destroy(hosts);
}

/* Variables between semicolons; the file that "%s" stands for; the hosts, or "!" and an error. */
static const char *const environments[][3] = {
    {"SLURM_JOB_NODELIST=n[1-2];SLURM_TASKS_PER_NODE=5,3;SLURM_JOB_CPUS_PER_NODE=128(x2)", "",
     "n1:5 n2:3"},
    {"SLURM_JOB_NODELIST=b,a;SLURM_TASKS_PER_NODE=1;SLURM_JOB_CPUS_PER_NODE=8,5;SLURM_STEP_ID=0;"
     "SLURM_CPUS_PER_TASK=4",
     "", "b:2 a:1"},
    {"SLURM_JOB_NODELIST=a;SLURM_TASKS_PER_NODE=2;SLURM_JOB_CPUS_PER_NODE=8;"
     "SLURM_STEP_ID=4294967290",
     "", "a:2"},
    {"SLURM_JOB_NODELIST=a;SLURM_JOB_NODELIST_HET_GROUP_0=a;SLURM_TASKS_PER_NODE_HET_GROUP_0=1;"
     "SLURM_JOB_NODELIST_HET_GROUP_1=g[1-2];SLURM_TASKS_PER_NODE_HET_GROUP_1=4(x2)",
     "", "a:1 g1:4+1 g2:4+1"},
    {"SLURM_JOB_NODELIST=a,b;SLURM_JOB_CPUS_PER_NODE=4(x3);SLURM_STEP_ID=1;SLURM_HET_SIZE=2;"
     "SLURM_STEP_TASKS_PER_NODE=1,2",
     "", "a:1 b:2"},
    {"SLURM_JOB_NODELIST=a;SLURM_TASKS_PER_NODE=2;PBS_NODEFILE=%s", "x\n", "a:2"},
    {"SLURM_JOB_NODELIST=a,b;SLURM_TASKS_PER_NODE=2", "",
     "!SLURM_TASKS_PER_NODE: it has 1 counts, but the job has 2 nodes"},
    {"SLURM_JOB_NODELIST=n[1;SLURM_TASKS_PER_NODE=2", "", "!SLURM_JOB_NODELIST: the host list"},
    {"SLURM_JOB_NODELIST=a", "", "!SLURM_JOB_CPUS_PER_NODE: it is not set"},
    {"SLURM_JOB_NODELIST=a;SLURM_JOB_CPUS_PER_NODE=4;SLURM_CPUS_PER_TASK=0", "",
     "!SLURM_CPUS_PER_TASK: '0'"},
    {"PBS_NODEFILE=%s", "a.site\nb.site\na.site\n", "a.site:2 b.site:1"},
    {"PBS_NODEFILE=%s", "", "!the pbs allocation: it has no hosts"},
    {"PBS_NODEFILE=/nonexistent", "", "!cannot read /nonexistent"},
    {"LSB_JOBID=7;LSB_MCPU_HOSTS=a 1 b 16 ;LSB_HOSTS=x", "", "a:1 b:16"},
    {"LSB_JOBID=7;LSB_MCPU_HOSTS=;LSB_DJOB_HOSTFILE=%s", "a\na\nb\n", "a:2 b:1"},
    {"LSB_JOBID=7;LSB_HOSTS=a b b", "", "a:1 b:2"},
    {"LSB_JOBID=7;LSB_MCPU_HOSTS=a 1 b", "", "!b is not followed by a number"},
    {"PE_HOSTFILE=%s", "a 2 all.q@a UNDEFINED\nb 4 all.q@b 0,0:0,1\na 1 x.q@a <NULL>\n", "a:3 b:4"},
    {"PE_HOSTFILE=%s", "a 2 q\nb q\n", "!:2: b is not followed by a number"},
};

START_TEST(schedulers_are_read_from_their_variables_and_files)
{
    g_auto(GStrv) halves = g_strsplit(environments[_i][0], "%s", -1);
    g_autofree char *text = g_strjoinv(scratch_file(environments[_i][1], -1), halves);
    g_auto(GStrv) env = g_strsplit(text, ";", -1);
    struct error err;

    assert_hosts(allocation_read(env, nullptr, nullptr, &err), &err, environments[_i][2]);
}
END_TEST

START_TEST(without_a_scheduler_this_machine_is_the_allocation)
{
    const struct allocation_reader *reader = nullptr;
    char *env[] = {nullptr};
    struct error err;
    struct allocation *hosts = allocation_read(env, nullptr, &reader, &err);

    ck_assert_ptr_eq(reader, &allocation_local);
    ck_assert_ptr_eq(allocation_find(hosts, "localhost", nullptr), allocation_host(hosts, 0));
    assert_hosts(hosts, &err, g_get_host_name());
    assert_hosts(allocation_read(env, "slurm", nullptr, &err), &err,
                 "!SLURM_JOB_NODELIST is not set");
}
END_TEST

static const char *const hostfiles[][2] = {
    {"a slots=2\nb slots=4\n", "a:2 b:4"},
    {"a:2\nb:4", "a:2 b:4"},
    {"\xef\xbb\xbf"
     "a slots=2\r\nb slots=4\r\n",
     "a:2 b:4"},
    {"a slots=2\rb slots=4\r", "a:2 b:4"},
    {"# caf\xe9\n\n\ta\tSLOTS = 2  # two\n \nb : 4\n\n", "a:2 b:4"},
    {"a\xc2\xa0slots=2\nb cpu=4\n", "a:2 b:4"},
    {"a\nb\nA\nb:3\n", "a:2 b:4"},
    {"a\nme@b max-slots=3\nc:1 user=you ifhn=10.0.0.1 max_slots=2\n", "a me@b:3/3 you@c:1/2"},
    {"n[1-2] slots=3\n10.0.0.1:2\nfe80::1 slots=1\n", "n1:3 n2:3 10.0.0.1:2 fe80::1:1"},
    {"a\r\n\r\nb slots=x\r\n", "!:3: 'x' is not a number of slots"},
    {"a slots=-1", "!:1: '-1' is not a number of slots"},
    {"a slots=99999999999", "!is not a number of slots"},
    {"a slot=2", "!unknown setting 'slot'"},
    {"a 2", "!unexpected '2'"},
    {"a:2 slots=3", "!given twice"},
    {"a slots=4 max_slots=2", "!a has 4 slots, but max_slots=2"},
    {"slots=4", "!'slots=4' is not a host name"},
    {"-V", "!'-V' is not a host name"},
    {"a;b", "!'a;b' is not a host name"},
    {"-l@a", "!'-l' is not a user name"},
    {"# nothing\n", "!names no hosts"},
};

START_TEST(hostfiles_are_read_as_people_save_them)
{
    struct error err;

    assert_hosts(hostfile_read(scratch_file(hostfiles[_i][0], -1), &err), &err, hostfiles[_i][1]);
}
END_TEST

START_TEST(a_written_hostfile_is_folded_and_reads_back)
{
    const char *text = "n[1-9999],login slots=4\na slots=2 max_slots=3\nb[1-2] slots=2 user=me\n"
                       "fe80::1 slots=1\nfe80::2 slots=1\n";
    g_autoptr(Allocation) hosts = hostfile_parse("text", text, nullptr);
    g_autofree char *written = hostfile_write(hosts);

    ck_assert_uint_eq(allocation_size(hosts), 10005);
    ck_assert_str_eq(written, text);
}
END_TEST

START_TEST(what_is_not_text_is_refused_at_once)
{
    struct error err;

    assert_hosts(hostfile_read(scratch_file("\xff\xfen\0\n\0", 6), &err), &err, "!UTF-16");
    assert_hosts(hostfile_read("/dev/zero", &err), &err, "!binary");
    assert_hosts(hostfile_read("/", &err), &err, "!cannot read /: Is a directory");
}
END_TEST

static const char *const lists[][2] = {
    {"a:2,b,c,c", "a:2 b c:2"}, {"n[1,3]:2, me@x:*,", "n1:2 n3:2 me@x"},
    {"a:", "!not a number"},    {":2", "!name is missing"},
    {"+e:2", "!not supported"}, {"", "!names no hosts"},
};

START_TEST(host_lists_take_counts)
{
    struct error err;

    assert_hosts(hostfile_parse_list(lists[_i][0], &err), &err, lists[_i][1]);
}
END_TEST

static const struct {
    const char *hostfile;
    struct {
        uint32_t count;
        const char *hosts;
    } programs[2];
    struct dealing dealing;
    const char *expected;
} placements[] = {
    {"a:4,b:4,c:4", {{6, nullptr}}, {}, "a:0-3 b:4-5"},
    {"a:2,b:0,c:1", {{0, nullptr}}, {}, "a:0-1 c:2"},
    {"a:1,b:4,c:4", {{6, nullptr}}, {.spread = true}, "a:0 b:1-3 c:4-5"},
    {"a:1,b:4,c:4", {{6, nullptr}}, {.spread = true, .turn = 1}, "a:0 b:1,3,5 c:2,4"},
    {"a:4,b:4", {{0, nullptr}}, {.per_host = 3}, "a:0-2 b:3-5"},
    {"a:2,b:4", {{9, nullptr}}, {.oversubscribe = true}, "a:0-3 b:4-8"},
    {"a:1 max_slots=2\nb:1", {{7, nullptr}}, {.oversubscribe = true}, "a:0-1 b:2-6"},
    {"a:1,b:1", {{3, nullptr}, {1, nullptr}}, {.oversubscribe = true}, "a:0-1 b:2-3"},
    {"a:2,b:2", {{2, nullptr}, {2, "a"}}, {}, "b:0-1 a:2-3"},
    {"a:2,b:2", {{3, "B.site,+n0"}}, {}, "b:0-1 a:2"},
    {"a.x:4,b.x:4", {{3, "b:1,a:3"}}, {}, "b.x:0 a.x:1-2"},
    {"a:1,b:1", {{4, "a:3,b:1"}}, {.oversubscribe = true}, "a:0-2 b:3"},
    {"a:2,b:2", {{5, nullptr}}, {}, "!needs 5 slots, but a,b has 4 free"},
    {"a:2,b:2", {{3, "b"}}, {}, "!needs 3 slots, but b has 2 free"},
    {"a max_slots=2", {{3, nullptr}}, {.oversubscribe = true}, "!a has 2 even when oversubscribed"},
    {"n[1-2]:2", {{1, "c"}}, {}, "!c is not in the allocation, which has n[1-2]"},
    {"a.x,a.y", {{1, "a"}}, {}, "!a is not in the allocation"},
    {"a:2", {{UINT32_MAX, nullptr}}, {.oversubscribe = true}, "!more than the limit"},
};

START_TEST(programs_take_free_slots_first)
{
    g_autoptr(Allocation) hosts = hostfile_parse("hosts", placements[_i].hostfile, nullptr);
    size_t count = placements[_i].programs[1].count ? 2 : 1;
    struct program programs[2] = {};
    struct error err;

    for (size_t i = 0; i < count; i++) {
        const char *list = placements[_i].programs[i].hosts;

        programs[i].count = placements[_i].programs[i].count;
        programs[i].hosts = list ? hostfile_parse_list(list, nullptr) : nullptr;
    }
    g_autoptr(Map) map = slots_place(hosts, programs, count, placements[_i].dealing, &err);
    g_autofree char *text = map ? describe_nodes(map) : nullptr;

    assert_outcome(text, &err, placements[_i].expected);
    for (size_t i = 0; i < count; i++)
        allocation_destroy((struct allocation *)programs[i].hosts);
}
END_TEST

START_TEST(claimed_slots_are_taken)
{
    g_autoptr(Allocation) hosts = hostfile_parse_list("a:2,b:2", nullptr);
    const struct program three = {.count = 3};
    const struct program rest = {};
    g_autoptr(Map) parent = slots_place(hosts, &three, 1, (struct dealing){}, nullptr);

    allocation_claim(hosts, parent);
    g_autoptr(Map) child = slots_place(hosts, &rest, 1, (struct dealing){}, nullptr);
    g_autofree char *text = describe_nodes(child);

    ck_assert_str_eq(text, "b:0");
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_CASES(tests, schedulers_are_read_from_their_variables_and_files, environments);
    tcase_add_test(tests, without_a_scheduler_this_machine_is_the_allocation);
    ADD_CASES(tests, hostfiles_are_read_as_people_save_them, hostfiles);
    tcase_add_test(tests, a_written_hostfile_is_folded_and_reads_back);
    tcase_add_test(tests, what_is_not_text_is_refused_at_once);
    ADD_CASES(tests, host_lists_take_counts, lists);
    ADD_CASES(tests, programs_take_free_slots_first, placements);
    tcase_add_test(tests, claimed_slots_are_taken);
}
