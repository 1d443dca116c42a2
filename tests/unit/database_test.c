/* The database alone, and through a PMI-1 server that is as strict as any: it limits each rank's
 * keys, refuses a key twice and cuts nothing. The test plays the job's two ranks in turn. */
#include "common/wireup.h"

#include <check.h>
#include <glib.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define OK(call) ck_assert_msg((call) == WIREUP_OK, "%s", wireup_error())
#define SAYS(text) ck_assert_msg(strstr(wireup_error(), text), "%s", wireup_error())

static wireup_t *w;

static struct {
    GHashTable *keys;
    _Atomic unsigned puts_left;
    size_t value_size;
    int sockets[2];
    pthread_t thread;
} server;

static char *field(const char *line, const char *name)
{
    const char *start = strstr(line, name) + strlen(name);

    return g_strndup(start, strcspn(start, " \n"));
}

static void serve_put(int fd, const char *line)
{
    g_autofree char *key = field(line, " key=");
    g_autofree char *value = field(line, " value=");
    bool fits = server.puts_left > 0 && strlen(value) < server.value_size &&
                !g_hash_table_contains(server.keys, key);

    if (fits) {
        server.puts_left--;
        g_hash_table_insert(server.keys, g_steal_pointer(&key), g_steal_pointer(&value));
    }
    dprintf(fd, "cmd=put_result %s\n", fits ? "rc=0" : "rc=1 msg=too_many_keys");
}

static void serve_get(int fd, const char *line)
{
    g_autofree char *key = field(line, " key=");
    const char *value = g_hash_table_lookup(server.keys, key);

    dprintf(fd, "cmd=get_result %s%s\n", value ? "rc=0 value=" : "rc=1", value ? value : "");
}

static void *serve(void *)
{
    static const char *const replies[][2] = {
        {"cmd=init", "response_to_init rc=0 pmi_version=1 pmi_subversion=1"},
        {"cmd=get_appnum", "appnum rc=0 appnum=0"},
        {"cmd=get_my_kvsname", "my_kvsname rc=0 kvsname=strict"},
        {"cmd=barrier_in", "barrier_out rc=0"},
        {"cmd=publish_name", "publish_result rc=1"},
        {"cmd=finalize", "finalize_ack rc=0"},
    };
    int fd = server.sockets[1];
    FILE *in = fdopen(fd, "r");
    char line[4096];
    bool rival = false;

    g_assert(in);
    while (fgets(line, sizeof line, in)) {
        if (g_str_has_prefix(line, "cmd=put "))
            serve_put(fd, line);
        else if (g_str_has_prefix(line, "cmd=get "))
            serve_get(fd, line);
        else if (g_str_has_prefix(line, "cmd=get_maxes"))
            dprintf(fd, "cmd=maxes rc=0 kvsname_max=64 keylen_max=64 vallen_max=%zu\n",
                    server.value_size);
        else if (g_str_has_prefix(line, "cmd=lookup_name"))
            dprintf(fd, "cmd=lookup_result %s\n", rival ? "rc=0 port=theirs" : "rc=1");
        /* A rival always publishes just before. */
        rival |= g_str_has_prefix(line, "cmd=publish_name");
        for (size_t i = 0; i < G_N_ELEMENTS(replies); i++)
            if (g_str_has_prefix(line, replies[i][0]))
                dprintf(fd, "cmd=%s\n", replies[i][1]);
    }
    fclose(in);
    return nullptr;
}

static void start_server(void)
{
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, server.sockets), 0);
    g_autofree char *fd = g_strdup_printf("%d", server.sockets[0]);

    clearenv();
    setenv("PMI_FD", fd, 1);
    setenv("PMI_SIZE", "2", 1);
    server.keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    server.puts_left = G_MAXUINT;
    server.value_size = 1024;
    pthread_create(&server.thread, nullptr, serve, nullptr);
}

static void stop_server(void)
{
    wireup_finalize(w);
    close(server.sockets[0]);
    pthread_join(server.thread, nullptr);
    g_hash_table_unref(server.keys);
}

static void become(const char *rank)
{
    OK(wireup_finalize(w));
    setenv("PMI_RANK", rank, 1);
    OK(wireup_init(0, &w));
    ck_assert_str_eq(wireup_plugin(w, WIREUP_DB), "pmi");
}

static int store(const char *key, wireup_value_t value)
{
    return wireup_store(w, wireup_self(w), key, value, WIREUP_GLOBAL);
}

static void expect_keys(const char *expected)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    wireup_pair_t *pairs;
    size_t count;

    OK(wireup_fetch_multiple(w, wireup_peer(0), nullptr, &pairs, &count));
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s=%.8s;", pairs[i].key, pairs[i].value.as.string);
    wireup_pairs_free(pairs, count);
    ck_assert_str_eq(text->str, expected);
}

START_TEST(forty_small_keys_fit_in_three)
{
    char key[32];
    char address[32];
    wireup_value_t value;

    server.puts_left = 3;
    for (int reading = 0; reading < 2; reading++) {
        become(reading ? "1" : "0");
        for (int i = 0; i < 40; i++) {
            snprintf(key, sizeof key, "btl.tcp.endpoint.%d", i);
            snprintf(address, sizeof address, "tcp://10.20.30.%d:50000", i);
            OK(reading ? wireup_fetch_pointer(w, wireup_peer(0), key, WIREUP_STRING, &value)
                       : store(key, wireup_string(address)));
            if (reading)
                ck_assert_str_eq(value.as.string, address);
        }
        OK(wireup_commit(w));
        OK(wireup_fence(w));
    }
}
END_TEST

/* Every size around a page's end, for each remainder of the server's limit by four. */
START_TEST(values_of_every_size_come_back_whole)
{
    uint8_t bytes[200];
    char key[8];
    wireup_value_t value;

    server.value_size = 64 + _i;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * 37);
    become("0");
    for (size_t size = 0; size <= sizeof bytes; size++) {
        snprintf(key, sizeof key, "%03zu", size);
        OK(store(key, wireup_bytes(bytes, size)));
        OK(wireup_commit(w));
    }
    become("1");
    for (size_t size = 0; size <= sizeof bytes; size++) {
        snprintf(key, sizeof key, "%03zu", size);
        OK(wireup_fetch_pointer(w, wireup_peer(0), key, WIREUP_BYTES, &value));
        ck_assert_uint_eq(value.size, size);
        ck_assert_mem_eq(value.as.bytes, bytes, size);
    }
}
END_TEST

START_TEST(a_later_process_carries_on_the_ranks_keys)
{
    become("0");
    OK(store("a", wireup_string("old")));
    OK(store("b", wireup_string("gone")));
    OK(store("c", wireup_string("kept")));
    OK(wireup_commit(w));
    become("0");
    OK(store("a", wireup_string("new")));
    OK(wireup_remove(w, wireup_self(w), "b"));
    OK(wireup_commit(w));
    become("1");
    expect_keys("a=new;c=kept;");
}
END_TEST

START_TEST(a_refused_commit_loses_nothing)
{
    g_autofree char *large = g_strnfill(5000, 'x');

    become("0");
    server.puts_left = 3;
    OK(store("large", wireup_string(large)));
    OK(store("small", wireup_string("s")));
    ck_assert_int_eq(wireup_commit(w), WIREUP_ERR_FAILED);
    SAYS("cannot commit");
    server.puts_left = 100;
    OK(wireup_commit(w));
    server.puts_left = 1;
    OK(store("half", wireup_string(large)));
    ck_assert_int_eq(wireup_commit(w), WIREUP_ERR_FAILED);
    become("1");
    expect_keys("large=xxxxxxxx;small=s;");
    become("0");
    server.puts_left = 1;
    OK(store("later", wireup_string("l")));
    OK(wireup_commit(w));
    become("1");
    expect_keys("large=xxxxxxxx;later=l;small=s;");
}
END_TEST

START_TEST(a_page_that_the_server_has_cut_is_an_error)
{
    wireup_value_t value;

    become("0");
    OK(store("key", wireup_string("a value of some length")));
    OK(wireup_commit(w));
    char *page = g_hash_table_lookup(server.keys, "wireup-0-0");

    page[strlen(page) - 8] = '\0';
    become("1");
    ck_assert_int_eq(wireup_fetch(w, wireup_peer(0), "key", WIREUP_ANY, &value), WIREUP_ERR_FAILED);
    SAYS("damaged the keys of rank 0");
}
END_TEST

START_TEST(a_name_that_a_rival_takes_first_exists)
{
    become("0");
    ck_assert_int_eq(wireup_publish(w, "name", "mine"), WIREUP_ERR_EXISTS);
}
END_TEST

START_TEST(a_server_overrides_a_seed)
{
    setenv("PMI_RANK", "1", 1);
    OK(wireup_init(WIREUP_SEED, &w));
    ck_assert_str_eq(wireup_job(w), "strict");
    ck_assert_int_eq(wireup_rank(w), 1);
}
END_TEST

START_TEST(a_lost_server_is_an_error)
{
    become("0");
    shutdown(server.sockets[1], SHUT_RDWR);
    ck_assert_int_eq(wireup_fence(w), WIREUP_ERR_FAILED);
    OK(wireup_finalize(w));
    OK(wireup_init(0, &w));
    ck_assert_int_eq(wireup_fence(w), WIREUP_ERR_NO_SERVER);
    SAYS("rank 0 of 2, but the PMI server does not answer");
}
END_TEST

static void start_alone(void)
{
    clearenv();
    OK(wireup_init(0, &w));
}

static void stop_alone(void)
{
    OK(wireup_finalize(w));
}

START_TEST(store_copies_and_store_pointer_borrows)
{
    char text[] = "old";
    wireup_value_t value;

    OK(store("copied", wireup_string(text)));
    OK(wireup_store_pointer(w, wireup_self(w), "lent", wireup_string(text), WIREUP_GLOBAL));
    memcpy(text, "new", sizeof text);
    expect_keys("copied=old;lent=new;");
    OK(wireup_fetch_pointer(w, wireup_self(w), "lent", WIREUP_STRING, &value));
    ck_assert_ptr_eq(value.as.string, text);
    OK(wireup_fetch_pointer(w, wireup_self(w), "copied", WIREUP_STRING, &value));
    OK(store("copied", value));
    expect_keys("copied=old;lent=new;");
}
END_TEST

START_TEST(values_under_any_job_stay_inside)
{
    wireup_proc_t stranger = {"other", 5};
    wireup_value_t value;

    OK(wireup_store(w, stranger, "k", wireup_int(1), WIREUP_GLOBAL));
    OK(wireup_fetch(w, stranger, "k", WIREUP_INT, &value));
    OK(wireup_remove(w, (wireup_proc_t){"other", WIREUP_ALL_RANKS}, "k"));
    ck_assert_int_eq(wireup_fetch(w, stranger, "k", WIREUP_INT, &value), WIREUP_ERR_NOT_FOUND);
    SAYS("not connected");
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
    g_autofree char *key = g_strnfill(WIREUP_KEY_MAX + 1, 'k');
    wireup_value_t value;

    ck_assert_int_eq(store(key, wireup_int(1)), WIREUP_ERR_INVALID);
    OK(store(key + 1, wireup_int(1)));
    ck_assert_int_eq(store("", wireup_int(1)), WIREUP_ERR_INVALID);
    ck_assert_int_eq(store(nullptr, wireup_int(1)), WIREUP_ERR_INVALID);
    ck_assert_int_eq(store("wireup.mine", wireup_int(1)), WIREUP_ERR_INVALID);
    ck_assert_int_eq(store("k", wireup_string(nullptr)), WIREUP_ERR_INVALID);
    ck_assert_int_eq(store("k", wireup_bytes(key, WIREUP_VALUE_MAX + 1)), WIREUP_ERR_INVALID);
    SAYS("64 MiB");
    ck_assert_int_eq(wireup_fetch(w, wireup_self(w), key + 1, WIREUP_FLOAT, &value),
                     WIREUP_ERR_TYPE);
    SAYS("type int, not float");
    ck_assert_int_eq(wireup_remove(w, wireup_peer(1), nullptr), WIREUP_ERR_INVALID);
    ck_assert_int_eq(wireup_commit(nullptr), WIREUP_ERR_INVALID);
}
END_TEST

START_TEST(the_log_is_json_lines)
{
    const wireup_pair_t row[] = {
        {"n", wireup_int(-3)},          {"t", wireup_float(0.1)},
        {"nan", wireup_float(NAN)},     {"s\"", wireup_string("a\n\\\xff")},
        {"b", wireup_bytes("\0\1", 2)},
    };
    g_autofree char *path = nullptr;
    g_autofree char *text = nullptr;

    close(g_file_open_tmp(nullptr, &path, nullptr));
    setenv("WIREUP_LOG", path, 1);
    OK(wireup_add_log(w, "first", row, G_N_ELEMENTS(row)));
    OK(wireup_add_log(w, "second", nullptr, 0));
    ck_assert(g_file_get_contents(path, &text, nullptr, nullptr));
    unlink(path);
    ck_assert_msg(
        g_pattern_match_simple("{\"table\":\"first\",\"time\":*,\"job\":\"singleton.*\",\"values\":"
                               "{\"n\":-3,\"t\":0.1,\"nan\":null,"
                               "\"s\\\"\":\"a\\u000a\\\\\xef\xbf\xbd\",\"b\":\"AAE=\"}}\n"
                               "{\"table\":\"second\",*\"values\":{}}\n",
                               text),
        "%s", text);
    setenv("WIREUP_LOG", "/dev/full", 1);
    ck_assert_int_eq(wireup_add_log(w, "t", nullptr, 0), WIREUP_ERR_FAILED);
    SAYS("/dev/full");
}
END_TEST

START_TEST(a_port_reads_the_same_from_a_file)
{
#define TOKEN "0123456789abcdef0123456789abcdef"
    static const char *const bad[] = {nullptr,
                                      "",
                                      "wireup:12:3:job",
                                      "wireup:" TOKEN ":-3:job",
                                      "wireup:" TOKEN ":3:",
                                      "other:" TOKEN ":3:job"};
    g_autofree char *job = nullptr;
    int rank;

    OK(wireup_port_parse(" wireup:" TOKEN ":3:a:job\r\n", &job, &rank));
    ck_assert_str_eq(job, "a:job");
    ck_assert_int_eq(rank, 3);
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        ck_assert_int_eq(wireup_port_parse(bad[i], nullptr, nullptr), WIREUP_ERR_INVALID);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("database");
    TCase *served = tcase_create("served");
    TCase *alone = tcase_create("alone");
    SRunner *runner = srunner_create(suite);

    tcase_set_timeout(served, 120);
    tcase_add_checked_fixture(served, start_server, stop_server);
    tcase_add_test(served, forty_small_keys_fit_in_three);
    tcase_add_loop_test(served, values_of_every_size_come_back_whole, 0, 4);
    tcase_add_test(served, a_later_process_carries_on_the_ranks_keys);
    tcase_add_test(served, a_refused_commit_loses_nothing);
    tcase_add_test(served, a_page_that_the_server_has_cut_is_an_error);
    tcase_add_test(served, a_name_that_a_rival_takes_first_exists);
    tcase_add_test(served, a_server_overrides_a_seed);
    tcase_add_test(served, a_lost_server_is_an_error);
    suite_add_tcase(suite, served);

    tcase_set_timeout(alone, 120);
    tcase_add_checked_fixture(alone, start_alone, stop_alone);
    tcase_add_test(alone, store_copies_and_store_pointer_borrows);
    tcase_add_test(alone, values_under_any_job_stay_inside);
    tcase_add_test(alone, bad_arguments_are_refused);
    tcase_add_test(alone, the_log_is_json_lines);
    tcase_add_test(alone, a_port_reads_the_same_from_a_file);
    suite_add_tcase(suite, alone);

    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);

    srunner_free(runner);
    return failed != 0;
}
