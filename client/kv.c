/* wireup kv: the database for shell scripts. Each call is a process of its own, so the server holds
 * all the state. */
#include "client/command.h"
#include "client/task.h"
#include "common/lib/status.h"
#include "common/lib/value.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXAMPLES                                                                                   \
    "Actions:\n"                                                                                   \
    "  put KEY VALUE    set one of this rank's keys; without VALUE, to the bytes on stdin\n"       \
    "  fence            wait for all ranks; then their puts can be read\n"                         \
    "  get KEY          print a value\n"                                                           \
    "  list [PATTERN]   print RANK, KEY and VALUE, between tabs, for the keys that match\n\n"      \
    "Example:\n"                                                                                   \
    "  srun --mpi=wireup sh -c \\\n"                                                               \
    "    'wireup kv put addr $(hostname); wireup kv fence; wireup kv get --rank 0 addr'\n"

struct request {
    char *rank_text;
    gboolean node, json;
    int rank; /* WIREUP_UNKNOWN if none is given */
    char **operands;
    GString *input, *output; /* read before the command takes its turn, and written after */
};

/* It stops one block past the limit, which the store then refuses. */
static int read_input(GString *input)
{
    char block[BUFSIZ];
    size_t size;

    while (input->len <= WIREUP_VALUE_MAX && (size = fread(block, 1, sizeof block, stdin)) > 0)
        g_string_append_len(input, block, (gssize)size);
    return ferror(stdin) ? FAIL(WIREUP_ERR_FAILED, "cannot read stdin: %s", g_strerror(errno))
                         : WIREUP_OK;
}

static int put(wireup_t *w, const struct request *request)
{
    const GString *input = request->input;
    const char *text = request->operands[1];
    int status =
        wireup_store_pointer(w, wireup_self(w), request->operands[0],
                             text ? wireup_string(text) : wireup_bytes(input->str, input->len),
                             request->node ? WIREUP_NODE : WIREUP_GLOBAL);

    if (status == WIREUP_OK)
        status = wireup_commit(w);
    if (status == WIREUP_OK && strcmp(wireup_plugin(w, WIREUP_DB), "hash") == 0)
        return FAIL(WIREUP_ERR_NO_SERVER, "there is no server to keep the value; start the script "
                                          "with srun --mpi=wireup or wireup run");
    return status;
}

static int fence(wireup_t *w, const struct request *)
{
    return wireup_fence(w);
}

static int get(wireup_t *w, const struct request *request)
{
    int rank = request->rank == WIREUP_UNKNOWN ? wireup_rank(w) : request->rank;
    wireup_value_t value;
    int status =
        wireup_fetch_pointer(w, wireup_peer(rank), request->operands[0], WIREUP_ANY, &value);

    if (status != WIREUP_OK)
        return status;
    if (value.type == WIREUP_BYTES) {
        g_string_append_len(request->output, value.as.bytes, (gssize)value.size);
    } else {
        value_format(&value, request->output);
        g_string_append_c(request->output, '\n');
    }
    return WIREUP_OK;
}

/* Keeps a field on its line and between its tabs. */
static void append_field(GString *out, const char *text)
{
    g_string_append_c(out, '\t');
    for (; *text; text++) {
        if (*text == '\\' || g_ascii_iscntrl(*text)) {
            g_autofree char *escaped = g_strescape((char[]){*text, '\0'}, nullptr);

            g_string_append(out, escaped);
        } else {
            g_string_append_c(out, *text);
        }
    }
}

static void print_pair(int rank, const wireup_pair_t *pair, const struct request *request)
{
    const wireup_pair_t members[] = {
        {"rank", wireup_int(rank)},
        {"key", wireup_string(pair->key)},
        {"type", wireup_string(value_type_name(pair->value.type))},
        {"value", pair->value},
    };
    g_autoptr(GString) out = g_string_new(nullptr);
    g_autoptr(GString) value = g_string_new(nullptr);

    if (request->json) {
        value_format_json(members, G_N_ELEMENTS(members), out);
    } else {
        value_format(&pair->value, value);
        g_string_printf(out, "%d", rank);
        append_field(out, pair->key);
        append_field(out, value->str);
    }
    g_string_append_printf(request->output, "%s\n", out->str);
}

static int list(wireup_t *w, const struct request *request)
{
    bool all = request->rank == WIREUP_UNKNOWN;
    int first = all ? wireup_first_rank(w) : request->rank;

    for (int i = 0; i < (all ? wireup_size(w) : 1); i++) {
        wireup_pair_t *pairs;
        size_t count;
        int status =
            wireup_fetch_multiple(w, wireup_peer(first + i), request->operands[0], &pairs, &count);

        if (status != WIREUP_OK)
            return status;
        for (size_t j = 0; j < count; j++)
            print_pair(first + i, &pairs[j], request);
        wireup_pairs_free(pairs, count);
    }
    return WIREUP_OK;
}

static const struct action {
    const char *name, *usage;
    int least, most; /* operands */
    int (*run)(wireup_t *, const struct request *);
} actions[] = {
    {"put", "[--node] KEY [VALUE]", 1, 2, put},
    {"get", "[--rank N] KEY", 1, 1, get},
    {"list", "[--rank N] [--json] [PATTERN]", 0, 1, list},
    {"fence", "", 0, 0, fence},
};

static const struct action *find_action(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (g_strcmp0(actions[i].name, name) == 0)
            return &actions[i];
    return nullptr;
}

static bool fits(const struct action *action, const struct request *request, int operands)
{
    return operands >= action->least && operands <= action->most &&
           (!request->node || strstr(action->usage, "--node")) &&
           (!request->json || strstr(action->usage, "--json")) &&
           (!request->rank_text || strstr(action->usage, "--rank"));
}

/* Returns NULL after reporting a mistake. */
static const struct action *parse(int argc, char **argv, struct request *request)
{
    const GOptionEntry options[] = {
        {"rank", 'r', 0, G_OPTION_ARG_STRING, &request->rank_text,
         "Whose keys to get (this rank's) or list (all)", "N"},
        {"node", 0, 0, G_OPTION_ARG_NONE, &request->node, "Put a key for this node's ranks alone",
         nullptr},
        {"json", 0, 0, G_OPTION_ARG_NONE, &request->json, "List a line of JSON for each key",
         nullptr},
        {nullptr, 0, 0, 0, nullptr, nullptr, nullptr},
    };
    const char *operands = "put|get|list|fence [OPTION...] [KEY [VALUE]]";
    guint64 rank;

    /* Options may stand before the action and after it. */
    if (!command_parse(&command_kv, operands, options, EXAMPLES, &argc, &argv))
        return nullptr;
    const struct action *action = find_action(argc > 1 ? argv[1] : nullptr);

    if (!action) {
        command_fail(EXIT_USAGE, "say put, get, list or fence; see 'wireup help kv'");
        return nullptr;
    }
    argc--;
    argv++;
    if (!command_parse(&command_kv, operands, options, EXAMPLES, &argc, &argv))
        return nullptr;
    argv[argc] = nullptr;
    request->operands = argv + 1;
    if (!fits(action, request, argc - 1)) {
        command_fail(EXIT_USAGE, "usage: wireup kv %s %s", action->name, action->usage);
        return nullptr;
    }
    if (!request->rank_text)
        return action;
    if (!g_ascii_string_to_unsigned(request->rank_text, 10, 0, INT_MAX, &rank, nullptr)) {
        command_fail(EXIT_USAGE, "--rank needs a number from 0 up, not '%s'", request->rank_text);
        return nullptr;
    }
    request->rank = (int)rank;
    return action;
}

static int run_kv(int argc, char **argv)
{
    g_autoptr(GString) input = g_string_new(nullptr), output = g_string_new(nullptr);
    struct request request = {.rank = WIREUP_UNKNOWN, .input = input, .output = output};
    const struct action *action = parse(argc, argv, &request);
    wireup_t *w = nullptr;
    int status = EXIT_SUCCESS;

    g_clear_pointer(&request.rank_text, g_free);
    if (!action)
        return EXIT_USAGE;
    if ((action->run == put && !request.operands[1] && read_input(input) != WIREUP_OK) ||
        task_enter(0, &w) != WIREUP_OK || action->run(w, &request) != WIREUP_OK)
        status = command_fail(EXIT_FAILURE, "%s", wireup_error());
    task_leave(w);
    fwrite(output->str, 1, output->len, stdout);
    return status;
}

const struct command command_kv = {"kv", "Swap keys and values between the ranks of a script",
                                   run_kv};
