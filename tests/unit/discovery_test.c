/* Discovery from the launchers' variables, as their manuals describe them. */
#include "common/wireup.h"
#include "mapping/vector.h"

#include <check.h>
#include <glib.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define STEP "SLURM_JOB_ID=7 SLURM_STEP_ID=3 SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=5 "
#define OMPI "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 "
#define ARRAY "JOB_ID=9 SGE_TASK_FIRST=2 SGE_TASK_LAST=10 SGE_TASK_STEPSIZE=4 "
#define HET                                                                                        \
    STEP "SLURM_HET_SIZE=3 SLURM_JOB_NODELIST_HET_GROUP_0=a[1-2] "                                 \
         "SLURM_JOB_NODELIST_HET_GROUP_1=b1 SLURM_JOB_NODELIST_HET_GROUP_2=c[1-2] "

/* Without a server, libpmix keeps some of what it has set up. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix.so";
}

static void set_environment(const char *settings)
{
    g_auto(GStrv) words = g_strsplit(settings, " ", -1);

    clearenv();
    for (char **word = words; *word; word++) {
        char *value = strchr(*word, '=');

        if (value) {
            *value = '\0';
            setenv(*word, value + 1, 1);
        }
    }
}

/* "PLUGIN JOB RANK/FIRST+SIZE LOCAL NODE APP", or "error: REASON". */
static void expect_answer(unsigned flags, const char *pattern)
{
    g_autofree char *answer = nullptr;
    wireup_t *w = nullptr;

    if (wireup_init(flags, &w) != WIREUP_OK)
        answer = g_strconcat("error: ", wireup_error(), nullptr);
    else
        answer =
            g_strdup_printf("%s %s %d/%d+%d %d %d %d", wireup_plugin(w, WIREUP_DISCOVERY),
                            wireup_job(w), wireup_rank(w), wireup_first_rank(w), wireup_size(w),
                            wireup_local_rank(w), wireup_node(w), wireup_app(w));
    wireup_finalize(w);
    ck_assert_msg(g_pattern_match_simple(pattern, answer), "'%s' is not '%s'", answer, pattern);
}

static const struct {
    const char *environment, *answer;
} cases[] = {
    {"", "singleton singleton.* 0/0+1 0 0 0"},
    {"PMI_RANK= SLURM_STEP_ID= WIREUP_DISCOVERY=", "singleton *"},
    {STEP "SLURM_LOCALID=1 SLURM_NODEID=2 SLURM_NTASKS=64", "slurm slurm.7.3 5/0+8 1 2 0"},
    {"SLURM_JOBID=7 SLURM_STEPID=3 SLURM_NTASKS=2 SLURM_PROCID=1", "slurm slurm.7.3 1/0+2 -1 -1 0"},
    {HET "SLURM_STEP_NODELIST=a1,b1,c[1-2] SLURMD_NODENAME=c2", "slurm * 5/0+8 -1 -1 2"},
    {HET "SLURM_STEP_NODELIST=a1,c[1-2] SLURMD_NODENAME=c2", "slurm * 5/0+8 -1 -1 1"},
    {"PBS_JOBID=4.head PBS_TASKNUM=5 PBS_VNODENUM=3 PBS_NODENUM=1 PBS_NP=4",
     "pbs pbs.4.head 3/0+4 -1 1 -1"},
    {"LSB_JOBID=6 LSF_PM_TASKID=4 LSB_DJOB_NUMPROC=4", "lsf lsf.6 3/0+4 -1 -1 -1"},
    {"LSB_JOBID=6 JSM_NAMESPACE_RANK=2 JSM_NAMESPACE_SIZE=3 JSM_NAMESPACE_LOCAL_RANK=0",
     "lsf lsf.6 2/0+3 0 -1 -1"},
    {"WIREUP_DISCOVERY=gridengine SGE_TASK_ID=6 " ARRAY, "gridengine gridengine.9 1/0+3 -1 -1 -1"},
    {"FLUX_JOB_ID=f2 FLUX_TASK_RANK=2 FLUX_JOB_SIZE=4 FLUX_TASK_LOCAL_ID=0",
     "flux flux.f2 2/0+4 0 -1 -1"},
    {OMPI "OMPI_MCA_ess_base_jobid=11", "openmpi openmpi.11 1/0+2 -1 -1 -1"},
    {"PMI_RANK=1 PMI_SIZE=3 MPI_LOCALRANKID=1 PMI_FD=99", "hydra hydra 1/0+3 1 -1 -1"},
    {"PMI_RANK=1 PMI_SIZE=3 PMI_JOBID=j", "pmi-env j 1/0+3 -1 -1 -1"},
    {"WIREUP_JOB=j WIREUP_RANK=12 WIREUP_FIRST_RANK=10 WIREUP_SIZE=3", "starter j 12/10+3 *"},

    /* A script is not a task. */
    {"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8", "singleton *"},
    {STEP "SLURM_STEP_ID=4294967290", "singleton *"},
    {"PBS_JOBID=4 PBS_TASKNUM=1 PBS_VNODENUM=0 PBS_NP=4", "singleton *"},
    {"PBS_JOBID=4 PBS_TASKNUM=00000001 PBS_NODENUM=0", "singleton *"},
    {"LSB_JOBID=6 LSB_DJOB_NUMPROC=4", "singleton *"},
    {"SGE_TASK_ID=6 " ARRAY, "singleton *"},

    /* The inner launcher wins. */
    {STEP OMPI, "openmpi *"},
    {STEP "FLUX_TASK_RANK=2 FLUX_JOB_SIZE=4", "flux *"},
    {"PBS_TASKNUM=2 PBS_VNODENUM=x " OMPI, "openmpi *"},
    {STEP "SLURM_WIREUP_ATTACHED=j:PMI_FD,SLURM_JOBID,SLURM_STEP_ID", "singleton *"},
    {STEP OMPI "WIREUP_DISCOVERY=slurm", "slurm *"},
    {STEP "WIREUP_DISCOVERY=seed", "seed seed.* 0/0+1 0 0 0"},

    /* A server that is not there. */
    {"PMIX_NAMESPACE=gone PMIX_RANK=1 " OMPI, "openmpi * 1/0+2 *"},
    {"PMIX_NAMESPACE=gone PMIX_RANK=0", "error: *PMIx server*"},

    {STEP "SLURM_PROCID=8", "error: SLURM_PROCID=8 contradicts SLURM_STEP_NUM_TASKS=8*"},
    {STEP "SLURM_PROCID=5x", "error: SLURM_PROCID is '5x', not a number*"},
    {STEP "SLURM_PROCID=-1", "error: SLURM_PROCID is '-1'*"},
    {STEP "SLURM_STEP_ID=three", "error: SLURM_STEP_ID is 'three'*"},
    {STEP "SLURM_LOCALID=8", "error: SLURM_LOCALID=8 contradicts*"},
    {STEP "SLURM_STEP_NUM_TASKS=0", "error: SLURM_STEP_NUM_TASKS=0 is not*"},
    {STEP "SLURM_STEP_NUM_TASKS=99999999999", "error: SLURM_STEP_NUM_TASKS is *"},
    {"OMPI_COMM_WORLD_RANK=1", "error: *OMPI_COMM_WORLD_SIZE is not set"},
    {"PMI_SIZE=4", "error: *PMI_RANK is not set"},
    {"PMI_FD=six PMI_RANK=0 PMI_SIZE=1", "error: PMI_FD is 'six'*"},
    {"PMI_PORT=localhost:1 PMI_ID=0 MPI_LOCALRANKID=0", "error: PMI_PORT is not supported*"},
    {"PMIX_NAMESPACE=j", "error: *PMIX_RANK is not set"},
    {"LSF_PM_TASKID=0 LSB_DJOB_NUMPROC=4", "error: LSF_PM_TASKID=0 *from 1 to 4"},
    {"WIREUP_DISCOVERY=gridengine SGE_TASK_ID=7 " ARRAY, "error: *not in the array 2-10:4"},
    {"WIREUP_DISCOVERY=slurn", "error: *no discovery plugin named 'slurn'; choose from *slurm*"},
    {"WIREUP_DISCOVERY=pmix", "error: *PMIX_NAMESPACE is not set"},
    {"WIREUP_DB=pmi", "error: cannot use the database backend 'pmi': *"},
    {"WIREUP_DYNAMIC=none", "error: *choose from pmix, pmi, null"},
};

START_TEST(variables_give_the_name)
{
    set_environment(cases[_i].environment);
    for (int again = 0; again < 2; again++)
        expect_answer(0, cases[_i].answer);
}
END_TEST

START_TEST(a_seed_overrides_a_starter)
{
    set_environment(STEP);
    expect_answer(WIREUP_SEED, "seed seed.* 0/0+1 0 0 0");
}
END_TEST

START_TEST(what_came_through_slurm_is_stale)
{
    g_autofree char *pid = g_strdup_printf("%d", getpid());

    set_environment(STEP OMPI "PMIX_NAMESPACE=outer PMIX_RANK=1 FLUX_TASK_RANK=0");
    setenv("SLURM_TASK_PID", pid, 1);
    expect_answer(0, "slurm slurm.7.3 5/0+8 *");
}
END_TEST

START_TEST(a_reused_descriptor_is_left_alone)
{
    int pair[2];
    char byte;

    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), 0);
    g_autofree char *fd = g_strdup_printf("%d", pair[0]);

    set_environment("PMI_RANK=1 PMI_SIZE=3");
    setenv("PMI_FD", fd, 1);
    expect_answer(0, "pmi-env * 1/0+3 *");
    ck_assert_int_eq(recv(pair[1], &byte, 1, MSG_DONTWAIT), -1);
}
END_TEST

START_TEST(pbs_professional_counts_its_node_file)
{
    g_autofree char *path = nullptr;

    close(g_file_open_tmp(nullptr, &path, nullptr));
    ck_assert(g_file_set_contents(path, "a\r\na\r\n\r\nb", -1, nullptr));
    set_environment("PBS_JOBID=4 PBS_TASKNUM=0000000A PBS_NODENUM=2");
    setenv("PBS_NODEFILE", path, 1);
    expect_answer(0, "pbs pbs.4 2/0+3 -1 -1 -1");
    unlink(path);
    expect_answer(0, "error: PBS_NP is not set, and PBS_NODEFILE*");
}
END_TEST

START_TEST(one_of_many_never_pretends_to_be_alone)
{
    wireup_t *w;
    wireup_request_t *request;
    const wireup_map_t *map;
    wireup_pair_t *pairs;
    wireup_value_t value;
    size_t count;

    set_environment(STEP);
    ck_assert_int_eq(wireup_init(0, &w), WIREUP_OK);
    ck_assert_int_eq(wireup_store(w, wireup_self(w), "k", wireup_int(1), WIREUP_GLOBAL), WIREUP_OK);
    ck_assert_int_eq(wireup_fetch(w, wireup_self(w), "k", WIREUP_INT, &value), WIREUP_OK);
    ck_assert_int_eq(wireup_commit(w), WIREUP_ERR_NO_SERVER);
    ck_assert_int_eq(wireup_fence(w), WIREUP_ERR_NO_SERVER);
    ck_assert_ptr_nonnull(strstr(wireup_error(), "rank 5 of 8"));
    ck_assert_int_eq(wireup_fence_begin(w, &request), WIREUP_ERR_NO_SERVER);
    ck_assert_int_eq(wireup_fetch(w, wireup_peer(0), "k", WIREUP_INT, &value),
                     WIREUP_ERR_NO_SERVER);
    ck_assert_int_eq(wireup_fetch_multiple(w, wireup_peer(0), "*", &pairs, &count),
                     WIREUP_ERR_NO_SERVER);
    ck_assert_int_eq(wireup_map(w, &map), WIREUP_ERR_NO_SERVER);
    ck_assert_int_eq(wireup_finalize(w), WIREUP_OK);
}
END_TEST

START_TEST(a_vector_repeats_and_a_bad_one_is_refused)
{
    static const char *const bad[] = {"",
                                      "(vector)",
                                      "(vector,(0,0,1))",
                                      "(vector,(0,1,0))",
                                      "(vector,(0,2,4)",
                                      "(vector,(0,2))",
                                      "(vector,(0,2,4))x",
                                      "(vector,(9999999,1,1))"};
    struct map *map = map_from_vector("(vector,(0,2,1), (2,1,2))", 7, nullptr);
    const uint32_t nodes[] = {0, 1, 2, 2, 0, 1, 2};

    ck_assert_uint_eq(map_size(map), 7);
    for (uint32_t rank = 0; rank < 7; rank++)
        ck_assert_uint_eq(map_node_of(map, rank), nodes[rank]);
    map_destroy(map);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        ck_assert_ptr_null(map_from_vector(bad[i], 4, nullptr));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("discovery");
    TCase *tests = tcase_create("discovery");
    SRunner *runner = srunner_create(suite);

    tcase_set_timeout(tests, 120);
    tcase_add_loop_test(tests, variables_give_the_name, 0, G_N_ELEMENTS(cases));
    tcase_add_test(tests, a_seed_overrides_a_starter);
    tcase_add_test(tests, what_came_through_slurm_is_stale);
    tcase_add_test(tests, a_reused_descriptor_is_left_alone);
    tcase_add_test(tests, pbs_professional_counts_its_node_file);
    tcase_add_test(tests, one_of_many_never_pretends_to_be_alone);
    tcase_add_test(tests, a_vector_repeats_and_a_bad_one_is_refused);
    suite_add_tcase(suite, tests);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return failed != 0;
}
