/* Links and doors, over loopback. */
#include "common/base/net.h"
#include "server/door.h"
#include "server/greeting.h"
#include "server/rendezvous.h"
#include "tests/unit/mapping_support.h"

#include <poll.h>
#include <unistd.h>

static struct event_base *loop;
static struct door *door;
static unsigned port, received;
static struct error closing;
static GBytes *echoed;
static int status = -1;

static void echo(void *, struct link *link, const struct message *message)
{
    received++;
    request_reply(request_create(link, message), STATUS_OK, nullptr, message->data);
}

static void on_closed(void *, struct link *, enum link_end end, const char *reason)
{
    errorf(&closing, "%d %s", end, reason);
}

static const struct link_ops ops = {echo, on_closed};

static void on_reply(void *, const struct message *reply)
{
    status = reply->status;
    echoed = g_bytes_ref(reply->data);
}

static void set_up(void)
{
    loop = event_base_new();
    door = door_create(loop, net_listen("", &port, nullptr),
                       &(struct door_config){"key", 5, 1, &ops, nullptr, nullptr});
}

static void tear_down(void)
{
    door_destroy(door);
    event_base_free(loop);
}

static void call(const char *key, uint32_t callee, GBytes *data)
{
    struct link *link = link_dial(loop, "127.0.0.1", port, key, callee, &ops, nullptr);

    link_call(link, MESSAGE_KNOCK, nullptr, data, on_reply, nullptr);
    while (status < 0)
        event_base_loop(loop, EVLOOP_ONCE);
    link_destroy(link);
}

static int intrude(const void *bytes, size_t length)
{
    g_autofree char *service = g_strdup_printf("%u", port);
    int fd = net_dial("127.0.0.1", service, nullptr);

    ck_assert_int_eq(net_wait(fd, POLLOUT, 10000), POLLOUT);
    ck_assert_int_eq(net_send(fd, bytes, length, -1, 0), length);
    event_base_loop(loop, EVLOOP_NONBLOCK);
    return fd;
}

START_TEST(data_larger_than_the_sockets_buffers_crosses_whole)
{
    size_t length = 20 * 1024 * 1024;
    g_autoptr(GBytes) data = g_bytes_new_take(g_strnfill(length, 'x'), length);

    call("key", 5, data);
    ck_assert(status == STATUS_OK && g_bytes_equal(echoed, data));
}
END_TEST

START_TEST(a_wrong_key_or_a_wrong_callee_gets_nothing_through)
{
    call(_i ? "key" : "kez", _i ? 6 : 5, nullptr);
    ck_assert(status == STATUS_UNREACHABLE && !received);
    assert_contains(closing.text, "does not know the secret");
}
END_TEST

START_TEST(a_caller_who_skips_the_proof_is_dropped_unheard)
{
    struct {
        struct greeting greeting;
        struct proof proof;
        unsigned char header[MESSAGE_HEADER_SIZE];
    } forged = {};

    greeting_create(&forged.greeting);
    message_header(&(struct message){.type = MESSAGE_KNOCK}, 0, 0, forged.header);
    int fd = intrude(&forged, sizeof forged);
    while (!net_wait(fd, POLLRDHUP, 1))
        event_base_loop(loop, EVLOOP_NONBLOCK);
    ck_assert_uint_eq(received, 0);
}
END_TEST

START_TEST(a_flood_of_idle_callers_is_bounded_and_keeps_nobody_out)
{
    int fds[300], dropped = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        fds[i] = intrude("w", 1);
    call("key", 5, nullptr);
    ck_assert_int_eq(status, STATUS_OK);
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        dropped += net_wait(fds[i], POLLRDHUP, 1) != 0;
    ck_assert_int_gt(dropped, 150);
}
END_TEST

START_TEST(another_version_and_an_outsize_message_are_refused)
{
    unsigned char header[MESSAGE_HEADER_SIZE];
    struct greeting greeting;
    struct message message;
    struct error err;
    GBytes *args;

    greeting_create(&greeting);
    g_strlcpy(greeting.version, "9.9", sizeof greeting.version);
    ck_assert_int_eq(greeting_check_version(&greeting, &err), -1);
    assert_contains(err.text, "wireup 9.9, and this is " PACKAGE_VERSION);
    message_header(&(struct message){.type = MESSAGE_COLLECT}, 0, MESSAGE_MOST_DATA + 1UL, header);
    ck_assert_int_eq(message_parse((char *)header, sizeof header - 1, &message, &args), 0);
    ck_assert_int_eq(message_parse((char *)header, sizeof header, &message, &args), -1);
}
END_TEST

START_TEST(a_local_name_has_one_holder_who_can_be_listed_and_reached)
{
    g_autofree char *name = g_strdup_printf("%d.0", getpid()),
                    *prefix = g_strdup_printf("%d.", getpid());

    ck_assert_int_eq(rendezvous_connect("test", name), -1);
    ck_assert_int_ge(rendezvous_listen("test", name), 0);
    ck_assert_int_eq(rendezvous_listen("test", name), -1);
    ck_assert_int_ge(rendezvous_connect("test", name), 0);
    g_auto(GStrv) names = rendezvous_list("test", prefix);
    ck_assert(g_strv_length(names) == 1 && strcmp(names[0], name) == 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, data_larger_than_the_sockets_buffers_crosses_whole);
    tcase_add_loop_test(tests, a_wrong_key_or_a_wrong_callee_gets_nothing_through, 0, 2);
    tcase_add_test(tests, a_caller_who_skips_the_proof_is_dropped_unheard);
    tcase_add_test(tests, a_flood_of_idle_callers_is_bounded_and_keeps_nobody_out);
    tcase_add_test(tests, another_version_and_an_outsize_message_are_refused);
    tcase_add_test(tests, a_local_name_has_one_holder_who_can_be_listed_and_reached);
}
