/* A step's coordinator knows about all its ranks. If that is not on this host, the scheduler runs
 * this command again on one of the step's nodes, whose daemon passes the question on. */
#include "client/ps.h"

#include "client/command.h"
#include "common/armor.h"
#include "common/loop.h"
#include "plugins/scheduler.h"
#include "server/link.h"
#include "server/rendezvous.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ANSWER_MILLISECONDS = 5000
};

/* Marks the answer among whatever a prolog prints. */
#define RELAYED "wireup-ps " PACKAGE_VERSION " "

struct question {
    struct event_base *loop;
    GVariant *answer;
};

static void stop(void *question)
{
    event_base_loopbreak(((struct question *)question)->loop);
}

static void on_reply(void *arg, const struct message *reply)
{
    struct question *question = arg;

    if (reply->status == STATUS_OK)
        question->answer = g_variant_ref(reply->args);
    stop(question);
}

static GVariant *ask_here(const char *step)
{
    int fd = rendezvous_connect(RENDEZVOUS_COORDINATOR, step);

    if (fd < 0 && (fd = rendezvous_connect(RENDEZVOUS_NODE, step)) < 0)
        return nullptr;
    struct question question = {event_base_new(), nullptr};
    struct link *link = link_open(question.loop, fd, &link_only_calls, nullptr);
    struct timer *deadline = timer_new(question.loop, stop, &question);

    link_call(link, MESSAGE_STATUS, nullptr, nullptr, on_reply, &question);
    timer_start(deadline, ANSWER_MILLISECONDS);
    event_base_dispatch(question.loop);
    link_destroy(link);
    timer_free(deadline);
    event_base_free(question.loop);
    return question.answer;
}

static int relay(const char *step)
{
    g_autoptr(GVariant) answer = ask_here(step);

    if (!answer)
        return EXIT_SUCCESS;
    g_autofree char *text = armor_encode(answer);
    printf(RELAYED "%s\n", text);
    return EXIT_SUCCESS;
}

static GVariant *ask_there(const struct scheduler *scheduler, const char *step, const char *hosts)
{
    g_autofree char *output = scheduler->run_beside(
        step, hosts, (const char *[]){command_self(), "ps", "--relay", step, nullptr});
    char *text = output ? strstr(output, RELAYED) : nullptr;

    if (!text)
        return nullptr;
    *strchrnul(text, '\n') = '\0';
    g_autoptr(GVariant) bytes = armor_decode("ay", text + strlen(RELAYED));
    g_autoptr(GBytes) raw = g_variant_get_data_as_bytes(bytes);

    return message_args(MESSAGE_STATUS, true, raw);
}

static bool is_wanted(const char *step, const char *wanted)
{
    return !wanted || strcmp(step, wanted) == 0 ||
           (g_str_has_prefix(step, wanted) && step[strlen(wanted)] == '.');
}

static int compare_steps(const void *a, const void *b)
{
    return strverscmp(a, b);
}

static GPtrArray *gather(const struct scheduler *scheduler, const char *wanted)
{
    static const char *const kinds[] = {RENDEZVOUS_COORDINATOR, RENDEZVOUS_NODE};
    GPtrArray *answers = g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
    g_autoptr(GHashTable) nodes =
        scheduler ? scheduler->list_steps()
                  : g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        g_auto(GStrv) here = rendezvous_list(kinds[i], "");

        for (char **step = here; *step; step++)
            g_hash_table_insert(nodes, g_strdup(*step), nullptr);
    }
    g_autoptr(GList) steps = g_list_sort(g_hash_table_get_keys(nodes), compare_steps);
    for (const GList *at = steps; at; at = at->next) {
        const char *step = at->data, *node = g_hash_table_lookup(nodes, step);
        GVariant *answer = !is_wanted(step, wanted) ? nullptr
                           : scheduler && node      ? ask_there(scheduler, step, node)
                                                    : ask_here(step);

        if (answer)
            g_ptr_array_add(answers, answer);
    }
    return answers;
}

static int run(int argc, char **argv)
{
    gboolean json = FALSE, relayed = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", nullptr},
        {"relay", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &relayed, nullptr, nullptr},
        {}};
    const char *examples = "Examples:\n"
                           "  wireup ps               all your steps\n"
                           "  wireup ps 1234.0        one of them\n"
                           "  wireup ps 1234 --json   a job's steps, for a script\n";

    if (!command_parse(&command_ps, "[JOB[.STEP]]", options, examples, &argc, &argv))
        return EXIT_USAGE;
    const char *wanted = argc > 1 ? argv[1] : nullptr;
    if (wanted) { /* options may follow it */
        argv[1] = argv[0];
        argc--, argv++;
        if (!command_parse(&command_ps, nullptr, options, examples, &argc, &argv))
            return EXIT_USAGE;
    }
    if (relayed && wanted)
        return relay(wanted);
    const struct scheduler *scheduler = scheduler_find(nullptr);
    g_autofree char *id = wanted && scheduler ? scheduler->plain_id(wanted) : g_strdup(wanted);
    g_autoptr(GPtrArray) steps = gather(scheduler, id);
    if (wanted && !steps->len)
        return command_fail(
            EXIT_FAILURE,
            "found no running step of yours in %s that wireup started and that answers", wanted);
    g_autofree char *text = json ? ps_json(steps) : ps_table(steps);
    fputs(text, stdout);
    return EXIT_SUCCESS;
}

const struct command command_ps = {"ps", "Show what each rank of a running job is doing", run};
