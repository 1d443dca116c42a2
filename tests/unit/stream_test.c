/* A gentle stream hears of input only once, and leaves it in the socket for a while. */
#include "common/base/net.h"
#include "common/stream.h"
#include "tests/unit/mapping_support.h"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct event_base *loop;
static struct stream *stream;
static int pair[2];
static GString *heard;
static bool closed;

static size_t take_line(void *, char *bytes, size_t length)
{
    const char *end = memchr(bytes, '\n', length);

    if (!end)
        return 0;
    g_string_append_len(heard, bytes, end + 1 - bytes);
    return end + 1 - bytes;
}

static void on_closed(void *, int)
{
    closed = true;
}

static void set_up(void)
{
    static const struct stream_ops ops = {take_line, on_closed};

    loop = event_base_new();
    heard = g_string_new(nullptr);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    stream = stream_create(loop, pair[0], STREAM_GENTLE, &ops, nullptr);
    stream_note_senders(stream, true);
}

static void tear_down(void)
{
    stream_destroy(stream);
    event_base_free(loop);
    g_string_free(heard, TRUE);
}

static void say(const char *text)
{
    ck_assert_int_eq(send(pair[1], text, strlen(text), MSG_DONTWAIT), strlen(text));
}

static void hear(void)
{
    event_base_loop(loop, EVLOOP_NONBLOCK);
}

START_TEST(each_request_is_heard_once_and_the_socket_never_fills)
{
    g_autoptr(GString) said = g_string_new(nullptr);
    int left, most_left = 0;

    for (int i = 0; i < 5000; i++) {
        g_autofree char *line = g_strdup_printf("%0*d%s", i % 900, i, i % 3 ? "\n" : " ");

        say(line);
        g_string_append(said, line);
        hear();
        ioctl(pair[0], FIONREAD, &left);
        most_left = MAX(most_left, left);
    }
    ck_assert(g_string_equal(heard, said));
    ck_assert_int_gt(most_left, 0);
}
END_TEST

START_TEST(more_than_one_read_takes_is_heard_whole)
{
    g_autofree char *text = g_strnfill(150000, '\n');

    say(text);
    hear();
    ck_assert_uint_eq(heard->len, 150000);
}
END_TEST

START_TEST(a_close_right_behind_the_last_words_is_heard)
{
    say("last\n");
    close(pair[1]);
    hear();
    ck_assert(strcmp(heard->str, "last\n") == 0 && closed);
}
END_TEST

START_TEST(what_came_during_a_pause_is_heard_after_it)
{
    say("one\n");
    hear();
    stream_pause(stream);
    say("two\n");
    hear();
    ck_assert_str_eq(heard->str, "one\n");
    stream_resume(stream);
    hear();
    ck_assert_str_eq(heard->str, "one\ntwo\n");
}
END_TEST

static void hear_until(size_t length)
{
    while (heard->len < length)
        event_base_loop(loop, EVLOOP_ONCE);
}

/* Each write takes far more of the sender's allowance than its bytes. */
START_TEST(a_sender_that_has_filled_the_socket_with_small_writes_can_go_on)
{
    while (send(pair[1], _i ? "x" : "\n", 1, MSG_DONTWAIT) == 1)
        continue;
    hear();
    say("\n");
}
END_TEST

START_TEST(a_request_right_behind_another_process_s_is_heard)
{
    pid_t child = fork();

    if (!child)
        _exit(write(pair[1], "one\n", 4) != 4);
    waitpid(child, nullptr, 0);
    say("two\n");
    hear_until(8);
    ck_assert_str_eq(heard->str, "one\ntwo\n");
}
END_TEST

/* The socket takes some messages whole, some in part and some not at all. */
START_TEST(parts_arrive_in_order_however_many_and_long)
{
    g_autoptr(GString) sent = g_string_new(nullptr), got = g_string_new(nullptr);
    char room[4096];

    for (unsigned count = 0; count < 80; count++) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

        g_string_append(sent, "head");
        for (size_t i = 0; i < count; i++) {
            char *text = g_strnfill(i * i * 5 * (count % 3), (char)('0' + i));

            g_string_append(sent, text);
            g_ptr_array_add(parts, g_bytes_new_take(text, strlen(text)));
        }
        stream_write_parts(stream, "head", 4, (GBytes *const *)parts->pdata, count);
        while (count % 2 && got->len < sent->len) {
            hear();
            g_string_append_len(got, room, read(pair[1], room, sizeof room));
        }
    }
    ck_assert(g_string_equal(got, sent));
    ck_assert_uint_eq(stream_backlog(stream), 0);
}
END_TEST

START_TEST(a_request_right_behind_a_descriptor_is_heard)
{
    ck_assert_int_eq(net_send(pair[1], "one\n", 4, STDERR_FILENO, 0), 4);
    say("two\n");
    hear_until(8);
    ck_assert_str_eq(heard->str, "one\ntwo\n");
}
END_TEST

/* Or a loop that has lost the edge trigger, as libevent 2.1.8 can, would spin. */
START_TEST(a_look_that_finds_nothing_new_empties_the_socket)
{
    int left;

    say("one\n");
    stream_drain(stream);
    ioctl(pair[0], FIONREAD, &left);
    ck_assert_int_eq(left, 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_request_is_heard_once_and_the_socket_never_fills);
    tcase_add_test(tests, more_than_one_read_takes_is_heard_whole);
    tcase_add_test(tests, a_close_right_behind_the_last_words_is_heard);
    tcase_add_test(tests, what_came_during_a_pause_is_heard_after_it);
    tcase_add_loop_test(tests, a_sender_that_has_filled_the_socket_with_small_writes_can_go_on, 0,
                        2);
    tcase_add_test(tests, a_request_right_behind_another_process_s_is_heard);
    tcase_add_test(tests, a_request_right_behind_a_descriptor_is_heard);
    tcase_add_test(tests, parts_arrive_in_order_however_many_and_long);
    tcase_add_test(tests, a_look_that_finds_nothing_new_empties_the_socket);
}
