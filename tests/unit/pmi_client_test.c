/* The client against replies that are written in advance, in the dialects of real servers. */
#include "common/base/store.h"
#include "plugins/pmi/client.h"
#include "tests/unit/mapping_support.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static int ends[2];
static struct pmi_client *client;
static struct error err;
static char text[BUFSIZ];

static void set_up(void)
{
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    snprintf(text, sizeof text, "%d", ends[0]);
    g_setenv("PMI_FD", text, TRUE);
    g_setenv("PMI_RANK", "3", TRUE);
    g_setenv("PMI_SIZE", "8", TRUE);
    g_setenv("PMI_JOBID", "1.0", TRUE);
}

static void tear_down(void)
{
    close(ends[1]);
    pmi_client_close(g_steal_pointer(&client), nullptr);
    close(ends[0]);
}

/* A reply that ends in ';' is sent as a frame. */
static void reply(const char *body)
{
    if (g_str_has_suffix(body, ";"))
        dprintf(ends[1], "%6zu", strlen(body));
    dprintf(ends[1], "%s", body);
}

/* What the client has sent since the last look. */
static const char *requests(void)
{
    static char bytes[BUFSIZ];
    ssize_t length = recv(ends[1], bytes, sizeof bytes - 1, MSG_DONTWAIT);

    bytes[MAX(length, 0)] = '\0';
    return bytes;
}

static void open_client(int version)
{
    client = pmi_client_open(version, &err);
    ck_assert_msg(client, "%s", err.text);
    requests();
}

static void open_pmi1(void)
{
    reply("cmd=barrier_out\n"); /* left by an earlier program */
    reply("cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n"
          "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024\n"
          "cmd=my_kvsname kvsname=kvs_1\ncmd=appnum appnum=2\n");
    open_client(1);
}

static void open_pmi2(void)
{
    reply("cmd=response_to_init rc=0 pmi_version=2 pmi_subversion=0\n");
    reply("cmd=fullinit-response;rc=0;rank=1;size=2;appnum=-1;spawner-jobid=p;");
    reply("cmd=job-getid-response;rc=0;jobid=1.0;");
    open_client(2);
}

START_TEST(pmi1_replies_are_read_in_any_dialect)
{
    open_pmi1();
    ck_assert_int_eq(pmi_client_info(client)->appnum, 2);
    ck_assert_uint_eq(pmi_client_info(client)->value_max, 926);
    reply("cmd=get_result rc=0 value=a=b found=TRUE\ncmd=get_result rc=1\n");
    ck_assert_int_eq(pmi_client_get(client, nullptr, 0, "k", text, 3, &err), 3);
    ck_assert_str_eq(text, "a=");
    ck_assert_str_eq(requests(), "cmd=get kvsname=kvs_1 key=k\n");
    ck_assert_int_eq(pmi_client_get(client, nullptr, 0, "k", text, 3, &err), PMI_ABSENT);
    reply("cmd=publish_result info=fail\ncmd=lookup_result port=p info=ok rc=0 msg=success\n");
    ck_assert_int_eq(pmi_client_publish(client, "n", "p", &err), -1);
    ck_assert_int_eq(pmi_client_lookup(client, "n", text, sizeof text, &err), 1);
    ck_assert_int_eq(pmi_client_ring(client, "v", text, text, 2, &err), -1);
    assert_contains(err.text, "needs PMI-2");
}
END_TEST

START_TEST(text_that_a_server_would_damage_is_not_sent)
{
    g_autofree char *long_value = g_strnfill(PMI_VALUE_SIZE, 'x');

    (_i ? open_pmi2 : open_pmi1)();
    ck_assert_int_eq(pmi_client_put(client, "k", _i ? "a;b" : "a b", &err), -1);
    assert_contains(err.text, _i ? "semicolon" : "space");
    ck_assert_int_eq(pmi_client_put(client, "k", "", &err), -1);
    ck_assert_int_eq(pmi_client_put(client, "k\ncmd=abort", "v", &err), -1);
    ck_assert_int_eq(pmi_client_put(client, "k", long_value, &err), -1);
    assert_contains(err.text, "1024 bytes");
    ck_assert_str_eq(requests(), "");
}
END_TEST

static const struct {
    const char *mapping;
    int count, ranks[8];
} mappings[] = {
    {"(vector,(0,2,4))", 4, {0, 1, 2, 3}},
    {"(vector,(0,3,1))", 3, {0, 3, 6}},
    {"(vector,(0,1,1),(1,1,3),(0,2,2))", 5, {1, 2, 3, 6, 7}},
    {"(vector,(0,0,0))", -1, {}},
    {"(vector,(0,2))", -1, {}},
};

START_TEST(local_ranks_come_from_the_mapping)
{
    int ranks[8] = {};

    open_pmi1();
    dprintf(ends[1], "cmd=get_result rc=0 value=%s\n", mappings[_i].mapping);
    ck_assert_int_eq(pmi_client_local_ranks(client, ranks, 8, &err), mappings[_i].count);
    ck_assert_mem_eq(ranks, mappings[_i].ranks, sizeof ranks);
}
END_TEST

START_TEST(a_foreign_pmi2_fence_is_over_only_when_a_get_has_missed)
{
    open_pmi2();
    ck_assert_str_eq(pmi_client_info(client)->parent, "p");
    reply("cmd=kvs-fence-response;rc=0;");
    reply("cmd=kvs-get-response;rc=1;");
    ck_assert_int_eq(pmi_client_fence(client, &err), 0);
    assert_contains(requests(), "cmd=kvs-get;");

    reply("cmd=kvs-fence-response;rc=1;errmsg=late;");
    ck_assert_int_eq(pmi_client_fence(client, &err), -1);
    assert_contains(err.text, "late");
}
END_TEST

START_TEST(under_wireup_a_get_sends_nothing)
{
    static const char body[] = "54    cmd=wireup-share-response;rc=0;rank=0;size=1;jobid=jj;";
    struct store *store = store_create(nullptr);
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
    struct msghdr header = {.msg_iov = &(struct iovec){(char *)body, strlen(body)},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    struct cmsghdr *attached = CMSG_FIRSTHDR(&header);

    attached->cmsg_len = CMSG_LEN(sizeof(int));
    attached->cmsg_level = SOL_SOCKET;
    attached->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(attached), &(int){store_share(store)}, sizeof(int));
    reply("cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1 wireup=1\n");
    ck_assert_int_eq(sendmsg(ends[1], &header, 0), strlen(body));
    open_client(1);
    store_put(store, &(struct store_entry){"k", "any; text\n", 0}, nullptr);
    ck_assert_int_eq(pmi_client_get(client, "jj", -1, "k", text, sizeof text, &err), 10);
    ck_assert_str_eq(text, "any; text\n");
    ck_assert_str_eq(requests(), "");
    store_destroy(store);
}
END_TEST

START_TEST(a_lost_or_absent_server_is_an_error)
{
    open_pmi1();
    shutdown(ends[1], SHUT_RDWR);
    ck_assert_int_eq(pmi_client_fence(client, &err), -1);
    assert_contains(err.text, "lost the PMI server");
    ck_assert_int_eq(pmi_client_get(client, nullptr, 0, "k", text, sizeof text, &err), -1);
    g_setenv("PMI_FD", "x", TRUE);
    ck_assert_ptr_null(pmi_client_open(1, &err));
    assert_contains(err.text, "not an open socket");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 120);
    tcase_add_test(tests, pmi1_replies_are_read_in_any_dialect);
    tcase_add_loop_test(tests, text_that_a_server_would_damage_is_not_sent, 0, 2);
    ADD_CASES(tests, local_ranks_come_from_the_mapping, mappings);
    tcase_add_test(tests, a_foreign_pmi2_fence_is_over_only_when_a_get_has_missed);
    tcase_add_test(tests, under_wireup_a_get_sends_nothing);
    tcase_add_test(tests, a_lost_or_absent_server_is_an_error);
}
