#include "plugins/pmi/engine.h"
#include "tests/unit/mapping_support.h"
#include "tests/unit/pmi_host.h"

#include <stdarg.h>

#define INIT1 "cmd=init pmi_version=1 pmi_subversion=1\n"
#define INIT2 "cmd=init pmi_version=2 pmi_subversion=0\n"

static struct fake_job *job;
static GString *last;

static void set_up(void)
{
    last = g_string_new(nullptr);
}

static void tear_down(void)
{
    if (job->other)
        fake_job_destroy(job->other);
    fake_job_destroy(job);
    g_string_free(last, TRUE);
}

/* Returns what the rank has been sent since the last look, without the lengths of frames. */
static const char *heard(uint32_t rank)
{
    GString *output = job->output[rank];

    g_string_truncate(last, 0);
    for (const char *at = output->str; *at;) {
        size_t length = g_ascii_isdigit(*at) ? strtoul(at, nullptr, 10) : strcspn(at, "\n") + 1;

        at += g_ascii_isdigit(*at) ? 6 : 0;
        ck_assert_uint_le(length, strlen(at));
        g_string_append_len(last, at, (gssize)length);
        at += length;
    }
    g_string_truncate(output, 0);
    return last->str;
}

/* Sends a request, as a frame if it ends in ';', and a byte at a time unless it is long. */
[[gnu::format(printf, 2, 3)]]
static const char *ask(uint32_t rank, const char *format, ...)
{
    g_autofree char *body = nullptr, *text = nullptr;
    struct error err;
    size_t length, piece;
    va_list args;

    va_start(args, format);
    body = g_strdup_vprintf(format, args);
    va_end(args);
    text = g_str_has_suffix(body, ";")
               ? g_strdup_printf(rank % 2 ? "%6zu%s" : "%-6zu%s", strlen(body), body)
               : g_strdup(body);
    length = strlen(text);
    piece = length > 1000 ? length : 1;
    for (size_t i = 0; i < length; i += piece) {
        if (!fake_feed(job, rank, text + i, piece, &err))
            ck_abort_msg("%s", err.text);
    }
    return heard(rank);
}

static void start_with(uint32_t nodes, struct step model)
{
    job = fake_job_create(nodes, model);
    for (uint32_t rank = 0; rank < model.size; rank++)
        assert_contains(ask(rank, "%s", rank % 2 ? INIT2 : INIT1), "cmd=response_to_init rc=0 ");
    g_string_truncate(job->log, 0);
}

static void start(uint32_t nodes, uint32_t size)
{
    start_with(nodes, (struct step){.name = "j", .size = size});
}

static void put(uint32_t rank, const char *key, const char *value)
{
    ck_assert_str_eq(ask(rank, "cmd=put kvsname=j key=%s value=%s\n", key, value),
                     "cmd=put_result rc=0\n");
}

static const char *get(uint32_t rank, const char *key)
{
    const char *value = strstr(ask(rank, "cmd=get kvsname=j key=%s\n", key), " rc=0 value=");

    g_strchomp(last->str);
    return value ? value + strlen(" rc=0 value=") : "(none)";
}

/* The ranks, given as digits, enter in that order; none may leave before the last has. */
static void barrier(const char *ranks, const char *group)
{
    const char *out = *group ? "cmd=barrier_out rc=0 tag=7\n" : "cmd=barrier_out rc=0\n";

    for (const char *at = ranks; *at; at++)
        ck_assert_str_eq(ask(*at - '0', "cmd=barrier_in%s%s%s\n", *group ? " group=" : "", group,
                             *group ? ":7" : ""),
                         at[1] ? "" : out);
    for (const char *at = ranks; at[1]; at++)
        ck_assert_str_eq(heard(*at - '0'), out);
}

static const struct {
    const char *request, *reply, *log;
} exchanges[] = {
    {INIT1,
     "cmd=response_to_init rc=0 pmi_version=1 compat=\\ pmi_subversion=1 pmi_subversion=2 "
     "wireup=1\n",
     "begin 3 1\n"},
    {INIT2, "cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0 wireup=1\n", "begin 3 2\n"},
    {"cmd=get_maxes\n", "cmd=maxes rc=0 kvsname_max=64 keylen_max=64 vallen_max=1024\n", ""},
    {"cmd=get_appnum\n", "cmd=appnum rc=0 appnum=1\n", ""},
    {"cmd=get_universe_size\n", "cmd=universe_size rc=0 size=8\n", ""},
    {"cmd=get_my_kvsname  \n", "cmd=my_kvsname rc=0 kvsname=j\n", ""},
    {"cmd=job-getid;thrid=0x7f00;", "cmd=job-getid-response;thrid=0x7f00;rc=0;jobid=j;", ""},
    {"cmd=fullinit;pmirank=9;",
     "cmd=fullinit-response;rc=0;pmi-version=2;pmi-subversion=0;rank=3;"
     "size=4;appnum=1;debugged=FALSE;pmiverbose=FALSE;",
     ""},
    {"cmd=get kvsname=j key=PMI_process_mapping\n",
     "cmd=get_result rc=0 value=(vector,(0,2,1),(0,2,1))\n", ""},
    {"cmd=get kvsname=j key=PMI_dead_processes\n", "cmd=get_result rc=-1 msg=key_not_found\n", ""},
    {"cmd=info-getjobattr;key=PMI_hwloc_xmlfile;",
     "cmd=info-getjobattr-response;rc=0;found=TRUE;value=/topology.xml;", "topology\n"},
    {"cmd=info-getjobattr;key=universeSize;",
     "cmd=info-getjobattr-response;rc=0;found=TRUE;value=8;", ""},
    {"cmd=info-getjobattr;key=x;", "cmd=info-getjobattr-response;rc=0;found=FALSE;", ""},
    {"cmd=info-getnodeattr;key=localRanks;wait=FALSE;",
     "cmd=info-getnodeattr-response;rc=0;found=TRUE;value=1,3;", ""},
    {"cmd=kvs-get;jobid=;srcid=-1;key=-NONEXIST-KEY;", "cmd=kvs-get-response;rc=0;found=FALSE;",
     ""},
    {"cmd=finalize\ncmd=finalize\n", "cmd=finalize_ack rc=0\ncmd=finalize_ack rc=0\n",
     "finish 3\n"},
    {"cmd=finalize;", "cmd=finalize-response;rc=0;", "finish 3\n"},
    {"cmd=abort exitcode=42\n", "", "abort 3 42 \n"},
    {"cmd=abort exitcode=0 message=it was x=1 again\n", "", "abort 3 0 it was x=1 again\n"},
    {"cmd=abort exitcode=3 error_msg=flux\n", "", "abort 3 3 flux\n"},
    {"cmd=abort;isworld=TRUE;msg=a;;b;", "", "abort 3 1 a;b\n"},
    {"cmd=abort;isworld=FALSE;msg=only me;", "", ""},
    {"cmd=abort;exitcode=-1;message=MPI_Abort(comm=0x84, 42) - process 3;", "",
     "abort 3 42 MPI_Abort(comm=0x84, 42) - process 3\n"},
    {"cmd=job-connect;jobid=k;", "cmd=job-connect-response;rc=-1;errmsg=not found;", ""},
    {"cmd=job-disconnect;jobid=k;", "cmd=job-disconnect-response;rc=0;", ""},
    /* The older PMI-1 client repeats preput, and puts the count after the arguments. */
    {"mcmd=spawn\nnprocs=2\nexecname=a\ntotspawns=2\nspawnssofar=1\narg1=x "
     "y\narg2=endcmd\nargcnt=2\n"
     "preput_num=1\npreput_key_0=P\npreput_val_0=p=1\ninfo_num=2\ninfo_key_0=wdir\ninfo_val_0=w\n"
     "info_key_1=hosts\ninfo_val_1=h,i\nendcmd\n"
     "mcmd=spawn\nnprocs=1\nexecname=b\ntotspawns=2\nspawnssofar=2\nargcnt=0\n"
     "preput_num=1\npreput_key_0=P\npreput_val_0=p=1\ninfo_num=0\nendcmd\n",
     "cmd=spawn_result rc=0 jobid=child\n", "spawn 1 [P|p=1] 2x[a|x y|endcmd]/w/h,i// 1x[b]////\n"},
    {"cmd=spawn;ncmds=2;preputcount=0;subcmd=a;maxprocs=3;argc=2;argv0=;argv1=;;;infokeycount=2;"
     "infokey0=path;infoval0=p;infokey1=oversubscribe;infoval1=true;subcmd=b;maxprocs=1;argc=0;"
     "infokeycount=2;infokey0=host;infoval0=h;infokey1=hostfile;infoval1=f;",
     "cmd=spawn-response;rc=0;jobid=child;",
     "spawn 1 [] oversubscribe 3x[a||;]////p 1x[b]//h/f/\n"},
};

START_TEST(a_request_gets_its_reply)
{
    start(2, 4);
    ck_assert_str_eq(ask(3, "%s", exchanges[_i].request), exchanges[_i].reply);
    ck_assert_str_eq(job->log->str, exchanges[_i].log);
}
END_TEST

static const struct {
    const char *request, *reply, *reason;
} refusals[] = {
    {"cmd=init pmi_version=3\n", "cmd=response_to_init rc=-1 msg=", "other than 1 and 2"},
    {"cmd=create_kvs\n", "cmd=create_kvs_result rc=-1 msg=", "no command \"create_kvs\""},
    {"cmd=x\033y;thrid=1;", "-response;thrid=1;rc=-1;errmsg=", "no command \"x?y\""},
    {"cmd=put kvsname=j key=k\n", "cmd=put_result rc=-1 msg=put_has_no_value\n", "has no value"},
    {"cmd=put kvsname=k key=k value=v\n", "cmd=put_result rc=-1", "the task's own is j"},
    {"cmd=kvs-get;key=;", "cmd=kvs-get-response;rc=-1;", "has no key"},
    {"cmd=barrier_in group=0,4:5\n", "cmd=barrier_out rc=-1 tag=5 ", "rank 4, but the job has 4"},
    {"cmd=barrier_in group=0,,3:5\n", "cmd=barrier_out rc=-1 tag=5 ", "a list of ranks"},
    {"cmd=barrier_in group=0,1:5\n", "cmd=barrier_out rc=-1 tag=5 ", "not in the group"},
    {"cmd=barrier_in group=WORLD:x\n", "cmd=barrier_out rc=-1", "tag is not a number"},
    {"cmd=ring;ring-left=a;", "cmd=ring-response;rc=-1;", "has no ring-right"},
    {"cmd=spawn;ncmds=0;", "cmd=spawn-response;rc=-1;", "names no program"},
    {"mcmd=spawn\nnprocs=-1\nexecname=a\nendcmd\n", "cmd=spawn_result rc=-1", "no positive number"},
};

START_TEST(a_bad_request_is_refused_and_the_user_told_once)
{
    start(2, 4);
    for (int time = 0; time < 2; time++)
        assert_contains(ask(3, "%s", refusals[_i].request), refusals[_i].reply);
    assert_contains(job->log->str, "say refused a PMI request from rank 3 on host: ");
    assert_contains(job->log->str, refusals[_i].reason);
    ck_assert_str_eq(strchr(job->log->str, '\n'), "\n");
    put(3, "still", "served");
}
END_TEST

static const char *const garbage[] = {
    "GET / HTTP/1.1\r\n",
    "hi\n",
    "-1    cmd=a;",
    "999999",
    "0     ",
    "5     cmd=a",
    "8     cmd=a;b;",
    "7     cmd=a;;",
    "6     key=a;",
    "53    cmd=a;thrid=0123456789012345678901234567890123456789;",
};

START_TEST(a_stream_that_is_not_pmi_is_given_up)
{
    struct error err;

    start(1, 1);
    ck_assert(!fake_feed(job, 0, garbage[_i], strlen(garbage[_i]), &err));
    assert_contains(err.text, "message");
}
END_TEST

START_TEST(only_a_dialect_on_offer_is_served)
{
    g_autoptr(GPtrArray) variables = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *joined = nullptr;

    job = fake_job_create(1, (struct step){.name = "j", .size = 2, .offer = DIALECT_PMI2});
    assert_contains(ask(0, INIT1), "rc=-1");
    assert_contains(ask(0, "cmd=get kvsname=j key=k\n"), "rc=-1 msg=get_came_before_init");
    assert_contains(ask(0, INIT2), "rc=0");
    pmi_protocol.environment(fake_engine(job, 0), 1, variables);
    g_ptr_array_add(variables, nullptr);
    joined = g_strjoinv(" ", (char **)variables->pdata);
    ck_assert_str_eq(joined,
                     "PMI_RANK=1 PMI_SIZE=2 PMI_JOBID=j PMI_SPAWNED=0 ?MPIR_CVAR_PMI_VERSION=2 "
                     "?I_MPI_NODEMAP_ALGORITHM=pmi_process_mapping");
}
END_TEST

START_TEST(sizes_and_the_quota_are_enforced)
{
    g_autofree char *big = g_strnfill(WIRE_MESSAGE_MAX, 'x');
    struct error err;
    size_t puts = 0;

    start(1, 2);
    assert_contains(ask(0, "cmd=kvs-put;key=%.*s;value=;", PMI_KEY_MAX, big), "rc=0");
    assert_contains(ask(0, "cmd=kvs-put;key=%.*s;value=;", PMI_KEY_MAX + 1, big), "limit is 255");
    assert_contains(ask(0, "cmd=kvs-put;key=k;value=%.*s;", PMI_VALUE_MAX + 1, big), "is 65535");
    while (strstr(ask(0, "cmd=kvs-put;key=k;value=%.*s;", PMI_VALUE_MAX, big), "rc=0"))
        puts++;
    assert_contains(last->str, "limit of 64 MiB");
    ck_assert_uint_eq(puts, 1022);
    put(1, "k", "another task has its own quota");
    for (int i = 0; i < PMI_WAITING_MAX; i++)
        ck_assert_str_eq(ask(0, "cmd=kvs-fence;"), "");
    assert_contains(ask(0, "cmd=kvs-fence;"), "limit of 256 unanswered");
    ck_assert(fake_feed(job, 1, "cmd=", 4, &err));
    ck_assert(!fake_feed(job, 1, big, WIRE_MESSAGE_MAX - 4, &err));
    assert_contains(err.text, "longer than the limit");
}
END_TEST

START_TEST(values_cross_between_the_versions_unchanged)
{
    start(2, 2);
    put(0, "a", " x=1 ;y\\ ");
    assert_contains(ask(1, "cmd=kvs-put;key=b;value=;;p=q;;;"), "rc=0");
    assert_contains(ask(1, "cmd=kvs-put;key=c;value=two\nlines;"), "rc=0");
    ck_assert_str_eq(ask(1, "cmd=kvs-fence;"), "");
    ck_assert_str_eq(ask(0, "cmd=barrier_in;"), "cmd=barrier_out;rc=0;");
    ck_assert_str_eq(heard(1), "cmd=kvs-fence-response;rc=0;");
    assert_contains(ask(1, "cmd=kvs-get;key=a;"), "found=TRUE;value= x=1 ;;y\\ ;");
    ck_assert_str_eq(get(0, "b"), ";p=q;");
    ck_assert_str_eq(ask(0, "cmd=get key=c\n"),
                     "cmd=get_result rc=-1 msg=PMI-1_cannot_carry_a_newline\n");
}
END_TEST

START_TEST(fences_carry_only_what_is_new_and_later_puts_win)
{
    size_t first;

    start(3, 6);
    put(0, "k", "a");
    put(0, "k", "b");
    ck_assert_str_eq(get(3, "k"), "b");
    ck_assert_str_eq(get(1, "k"), "(none)");
    put(1, "tie", "one");
    put(2, "tie", "two");
    barrier("543210", "");
    assert_contains(job->log->str, "enter 5 fence\nenter 4 fence\n");
    first = job->carried;
    barrier("012345", "");
    ck_assert_uint_eq(job->carried, first);

    put(5, "k", "a");
    ck_assert_str_eq(get(2, "k"), "b"); /* for a rank that is still in the last epoch */
    barrier("012345", "");
    ck_assert_uint_eq(job->carried - first, 4 + sizeof "k" + sizeof "a");
    for (uint32_t rank = 0; rank < 6; rank++) {
        ck_assert_str_eq(get(rank, "k"), "a");
        ck_assert_str_eq(get(rank, "tie"), "two");
    }
}
END_TEST

START_TEST(a_failed_fence_loses_no_put)
{
    start(2, 2);
    put(0, "k", "v");
    job->status = STATUS_TIMEOUT;
    ask(0, "cmd=barrier_in\n");
    ck_assert_str_eq(ask(1, "cmd=barrier_in\n"), "cmd=barrier_out rc=-1 msg=timed_out\n");
    heard(0);
    job->status = STATUS_OK;
    barrier("01", "");
    ck_assert_str_eq(get(1, "k"), "v");
}
END_TEST

START_TEST(group_barriers_order_puts_and_leave_them_for_the_world)
{
    size_t before;

    start(3, 6);
    for (int i = 0; i < 5; i++)
        put(0, "k", "first");
    put(0, "own", "0");
    barrier("01", "1,0,1");
    ck_assert_str_eq(get(1, "k"), "first");
    ck_assert_str_eq(get(2, "k"), "(none)");
    before = job->carried;
    barrier("10", "0,1");
    ck_assert_uint_lt(job->carried - before, 16);
    barrier("12", "1,2");
    put(2, "k", "a later put, by a node that never saw the first");
    barrier("012345", "0,1,2,3,4,5");
    assert_contains(job->log->str, "enter 5 fence tag 7\n");
    for (uint32_t rank = 0; rank < 3; rank++) {
        assert_contains(get(rank, "k"), "a later put");
        ck_assert_str_eq(get(rank, "own"), "0");
    }

    put(1, "k", "node");
    before = job->carried;
    barrier("14", "NODE");
    ck_assert_uint_eq(job->carried, before);
    ck_assert_str_eq(get(4, "k"), "node");
}
END_TEST

START_TEST(several_barriers_are_open_at_once)
{
    start(2, 4);
    ck_assert_str_eq(ask(0, "cmd=barrier_in group=0,1:1\ncmd=barrier_in group=0,1:1\n"
                            "cmd=barrier_in group=0,1:2\ncmd=barrier_in group=0,2,3:1\n"),
                     "");
    put(0, "between", "them");
    ck_assert_str_eq(ask(1, "cmd=barrier_in group=0,1:2\n"), "cmd=barrier_out rc=0 tag=2\n");
    ck_assert_str_eq(heard(0), "cmd=barrier_out rc=0 tag=2\n");
    for (int epoch = 0; epoch < 2; epoch++) {
        ck_assert_str_eq(ask(1, "cmd=barrier_in group=0,1:1\n"), "cmd=barrier_out rc=0 tag=1\n");
        ck_assert_str_eq(heard(0), "cmd=barrier_out rc=0 tag=1\n");
    }
    ck_assert_str_eq(ask(3, "cmd=barrier_in group=0,2,3:1\n"), "");
    ck_assert_str_eq(ask(2, "cmd=barrier_in group=0,2,3:1\n"), "cmd=barrier_out rc=0 tag=1\n");
}
END_TEST

START_TEST(a_program_does_not_get_its_predecessors_reply)
{
    start(1, 2);
    ask(0, "cmd=barrier_in\n");
    ask(0, INIT2);
    ck_assert_str_eq(ask(1, "cmd=barrier_in\n"), "cmd=barrier_out rc=0\n");
    ck_assert_str_eq(heard(0), "");
}
END_TEST

START_TEST(the_ring_runs_through_the_nodes_in_order)
{
    static const char *const orders[] = {"0", "012", "03142"};
    const char *order = orders[_i];
    uint32_t size = strlen(order);

    start(_i == 2 ? 3 : 1, size);
    for (uint32_t rank = 0; rank < size; rank++) {
        const char *reply =
            ask(rank, "cmd=ring;ring-count=1;ring-left=l%u;ring-right=r%u;", rank, rank);

        if (*reply)
            g_string_printf(job->output[rank], "%-6zu%s", strlen(reply), reply);
    }
    for (uint32_t at = 0; at < size; at++) {
        g_autofree char *expected =
            g_strdup_printf("cmd=ring-response;rc=0;ring-count=%u;ring-left=r%c;ring-right=l%c;",
                            at, order[(at + size - 1) % size], order[(at + 1) % size]);

        ck_assert_str_eq(heard(order[at] - '0'), expected);
    }
}
END_TEST

START_TEST(a_node_attribute_is_awaited_while_anyone_could_put_it)
{
    static const char wait[] = "cmd=info-getnodeattr;key=%s;wait=TRUE;";

    start(2, 6);
    ck_assert_str_eq(ask(0, wait, "a"), "");
    ck_assert_str_eq(ask(1, wait, "a"), "");
    ck_assert_str_eq(ask(4, wait, "b"), "");
    assert_contains(ask(2, "cmd=info-putnodeattr;key=a;value=v;"), "rc=0");
    ck_assert_str_eq(heard(0), "cmd=info-getnodeattr-response;rc=0;found=TRUE;value=v;");
    ck_assert_str_eq(heard(1), "");
    ck_assert_str_eq(ask(0, wait, "b"), "");
    pmi_protocol.ended(fake_engine(job, 2), 1);
    assert_contains(heard(0), "rc=0;found=FALSE;");
    assert_contains(heard(4), "rc=0;found=FALSE;");
}
END_TEST

START_TEST(fences_finish_among_the_living_only_if_asked_to)
{
    start_with(2, (struct step){.name = "j", .size = 6, .survive = _i});
    for (const char *rank = "015"; *rank; rank++)
        ask(*rank - '0', "cmd=barrier_in\n");
    for (uint32_t rank = 4; rank >= 2; rank--) {
        pmi_protocol.ended(fake_engine(job, rank), rank / 2);
        for (uint32_t node = 0; node < 2 && _i; node++)
            pmi_protocol.failed(fake_engine(job, node), rank);
    }
    ck_assert_str_eq(heard(0), _i ? "cmd=barrier_out rc=0\n" : "");
    ck_assert_str_eq(get(0, "PMI_dead_processes"), _i ? "2-4" : "(none)");
    ask(2, "cmd=abort exitcode=5\n");
    assert_contains(job->log->str, "abort 2 5");
}
END_TEST

START_TEST(names_are_shared_between_the_versions)
{
    start(2, 2);
    ck_assert_str_eq(ask(0, "cmd=publish_name service=my name port=tag#0$a=b c\n"),
                     "cmd=publish_result rc=0\n");
    assert_contains(ask(1, "cmd=name-publish;name=my name;port=x;"), "rc=-1;errmsg=already exists");
    assert_contains(ask(1, "cmd=name-lookup;name=my name;infokeycount=0;"),
                    "rc=0;found=TRUE;value=tag#0$a=b c;port=tag#0$a=b c;");
    assert_contains(ask(1, "cmd=name-unpublish;name=my name;"), "rc=0");
    ck_assert_str_eq(ask(0, "cmd=lookup_name service=my name\n"),
                     "cmd=lookup_result rc=-1 msg=not_found\n");
    assert_contains(ask(0, "cmd=unpublish_name service=my name\n"), "unpublish_result rc=-1");
}
END_TEST

START_TEST(a_child_has_its_preput_and_reads_its_parents_keys)
{
    static char *const preput[] = {"PARENT_ROOT_PORT_NAME", "port", nullptr};
    struct fake_job *parent;

    start(2, 2);
    put(1, "k", "v");
    parent = job;
    start_with(1, (struct step){.name = "c", .size = 1, .parent = {"j", 0}, .preput = preput});
    job->other = parent;
    assert_contains(ask(0, "cmd=fullinit;"), ";spawner-jobid=j;");
    assert_contains(ask(0, "cmd=get kvsname=c key=PARENT_ROOT_PORT_NAME\n"), "value=port\n");
    assert_contains(ask(0, "cmd=job-connect;jobid=j;"), "rc=0;kvscopy=FALSE;");
    assert_contains(ask(0, "cmd=kvs-get;jobid=j;srcid=1;key=k;"), "rc=0;found=TRUE;value=v;");
    assert_contains(ask(0, "cmd=kvs-get;jobid=j;srcid=-1;key=k;"), "rc=0;found=FALSE;");
    assert_contains(ask(0, "cmd=kvs-get;jobid=gone;key=k;"), "rc=-1");
    assert_contains(job->log->str, "fetch pmi j 1 k 0\nfetch pmi j 0 k 0\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 120);
    ADD_CASES(tests, a_request_gets_its_reply, exchanges);
    ADD_CASES(tests, a_bad_request_is_refused_and_the_user_told_once, refusals);
    ADD_CASES(tests, a_stream_that_is_not_pmi_is_given_up, garbage);
    tcase_add_test(tests, only_a_dialect_on_offer_is_served);
    tcase_add_test(tests, sizes_and_the_quota_are_enforced);
    tcase_add_test(tests, values_cross_between_the_versions_unchanged);
    tcase_add_test(tests, fences_carry_only_what_is_new_and_later_puts_win);
    tcase_add_test(tests, a_failed_fence_loses_no_put);
    tcase_add_test(tests, group_barriers_order_puts_and_leave_them_for_the_world);
    tcase_add_test(tests, several_barriers_are_open_at_once);
    tcase_add_test(tests, a_program_does_not_get_its_predecessors_reply);
    tcase_add_loop_test(tests, the_ring_runs_through_the_nodes_in_order, 0, 3);
    tcase_add_test(tests, a_node_attribute_is_awaited_while_anyone_could_put_it);
    tcase_add_loop_test(tests, fences_finish_among_the_living_only_if_asked_to, 0, 2);
    tcase_add_test(tests, names_are_shared_between_the_versions);
    tcase_add_test(tests, a_child_has_its_preput_and_reads_its_parents_keys);
}
