/* Connecting and disconnecting jobs.
 *
 * The two roots meet in the store of names, and each then tells its own job:
 *
 *   connecting root                       accepting root
 *   claims PORT.knock = TOKEN:SIZE:JOB
 *                                         publishes TOKEN.a, and TOKEN.offer = TOKEN:SIZE:JOB
 *   publishes TOKEN.c, withdraws knock
 *                                         withdraws the offer
 *
 * A knock that goes without TOKEN.c has timed out, and the acceptor waits for the next. So the two
 * sides agree on whether they are connected. TOKEN.a and TOKEN.c stay until their side disconnects
 * or dies, which is how the other side can wait for that on any server. */
#include "client/lib/db.h"
#include "client/lib/dynamic.h"
#include "client/lib/handle.h"
#include "common/lib/patience.h"
#include "common/lib/status.h"

#include <limits.h>
#include <string.h>

#define VERDICT_KEY DB_RESERVED "connection"

enum {
    ANSWER_TIMEOUT_MS = 60000, /* for a root that has shown that it is there */
    KEY_SIZE = NAME_KEY_MAX + 1,
};

static const char *key_of(char key[KEY_SIZE], const struct connection *c, const char *suffix)
{
    g_snprintf(key, KEY_SIZE, "wireup.%s.%s", c->token, suffix);
    return key;
}

static const char *presence_key(char key[KEY_SIZE], const struct connection *c, bool mine)
{
    return key_of(key, c, c->accepted == mine ? "a" : "c");
}

/* Withdraws a name while cleaning up, and so keeps the reason for an earlier failure. */
static void withdraw(const wireup_t *w, const char *key)
{
    struct error reason = *last_error();

    w->dynamic->plugin->unpublish(key);
    *last_error() = reason;
}

static char *write_card(const char *token, int size, const char *job)
{
    return g_strdup_printf("%s:%d:%s", token, size, job);
}

static int read_card(const char *card, struct connection *c)
{
    g_auto(GStrv) fields = g_strsplit(card, ":", 3);
    guint64 size;

    if (g_strv_length(fields) != 3 ||
        !g_ascii_string_to_unsigned(fields[1], 10, 1, INT_MAX, &size, nullptr) ||
        g_strlcpy(c->token, fields[0], sizeof c->token) != TOKEN_SIZE - 1 ||
        g_strlcpy(c->job, fields[2], sizeof c->job) >= sizeof c->job)
        return FAIL(WIREUP_ERR_FAILED, "the other job has sent '%.100s', which makes no sense",
                    card);
    c->size = (int)size;
    return WIREUP_OK;
}

/* Returns the connection's index, or -1. */
static int find_connection(const wireup_t *w, const char *job)
{
    const GArray *connections = w->dynamic->connections;

    for (guint i = 0; i < connections->len; i++)
        if (strcmp(g_array_index(connections, struct connection, i).job, job) == 0)
            return (int)i;
    return -1;
}

/* Returns WIREUP_ERR_NOT_FOUND if the other side has given up. */
static int answer(const wireup_t *w, const char *knock, const char *card, struct connection *c)
{
    const struct dynamic_plugin *plugin = w->dynamic->plugin;
    char mine[KEY_SIZE];
    char theirs[KEY_SIZE];
    char offer[KEY_SIZE];
    g_autofree char *present = nullptr;
    int status = read_card(card, c);

    if (status != WIREUP_OK)
        return status;
    g_autofree char *my_card = write_card(c->token, wireup_size(w), wireup_job(w));

    status = plugin->publish(presence_key(mine, c, true), "here");
    if (status != WIREUP_OK)
        return status;
    status = plugin->publish(key_of(offer, c, "offer"), my_card);
    if (status == WIREUP_OK) {
        status = name_await_change(plugin, knock, card, ANSWER_TIMEOUT_MS);
        if (status == WIREUP_OK)
            status = plugin->lookup(presence_key(theirs, c, false), &present);
        withdraw(w, offer);
    }
    if (status != WIREUP_OK)
        withdraw(w, mine);
    return status;
}

/* Between tries: is there still time, and is the port still open? */
static int go_on(wireup_t *w, const char *port, int timeout, struct patience *patience)
{
    if (patience_wait(patience))
        return wireup_port_route(w, port);
    return FAIL(WIREUP_ERR_TIMEOUT, "no other job came to the port %s within %d ms", port, timeout);
}

static int accept_at(wireup_t *w, const char *port, int timeout, struct connection *c)
{
    g_autofree char *knock = port_key(port, ".knock");
    struct patience patience = patience_start(timeout);
    int status;

    do {
        g_autofree char *card = nullptr;

        status = w->dynamic->plugin->lookup(knock, &card);
        if (status == WIREUP_OK)
            status = answer(w, knock, card, c);
        if (status != WIREUP_ERR_NOT_FOUND)
            return status;
    } while ((status = go_on(w, port, timeout, &patience)) == WIREUP_OK);
    return status;
}

static int connect_to(wireup_t *w, const char *port, int timeout, struct connection *c)
{
    const struct dynamic_plugin *plugin = w->dynamic->plugin;
    g_autofree char *knock = port_key(port, ".knock");
    g_autofree char *card = nullptr;
    struct patience patience = patience_start(timeout);
    char offer[KEY_SIZE];
    char mine[KEY_SIZE];
    int status = dynamic_token(c->token);

    if (status != WIREUP_OK)
        return status;
    g_autofree char *my_card = write_card(c->token, wireup_size(w), wireup_job(w));

    /* Another job may be ahead of this one. */
    while ((status = name_claim(plugin, knock, my_card)) == WIREUP_ERR_EXISTS)
        if ((status = go_on(w, port, timeout, &patience)) != WIREUP_OK)
            break;
    if (status != WIREUP_OK)
        return status;
    while ((status = plugin->lookup(key_of(offer, c, "offer"), &card)) == WIREUP_ERR_NOT_FOUND)
        if ((status = go_on(w, port, timeout, &patience)) != WIREUP_OK)
            break;
    if (status == WIREUP_OK)
        status = read_card(card, c);
    if (status == WIREUP_OK)
        status = plugin->publish(presence_key(mine, c, true), "here");
    withdraw(w, knock);
    if (status == WIREUP_OK &&
        (status = name_await_change(plugin, offer, nullptr, ANSWER_TIMEOUT_MS)))
        withdraw(w, mine);
    return status;
}

static int meet(wireup_t *w, const char *port, int timeout, struct connection *c)
{
    g_autofree char *owner = nullptr;
    int status = wireup_port_parse(port, &owner, nullptr);

    if (status != WIREUP_OK)
        return status;
    bool own = strcmp(owner, wireup_job(w)) == 0;

    if (c->accepted && !own)
        return FAIL(WIREUP_ERR_INVALID, "cannot accept at a port of another job, %s", owner);
    if (!c->accepted && own)
        return FAIL(WIREUP_ERR_INVALID, "a job cannot connect to its own port");
    if (find_connection(w, owner) >= 0)
        return FAIL(WIREUP_ERR_EXISTS, "this job is connected to %s already", owner);
    status = wireup_port_route(w, port);
    if (status != WIREUP_OK)
        return status;
    return c->accepted ? accept_at(w, port, timeout, c) : connect_to(w, port, timeout, c);
}

static int synchronize(wireup_t *w)
{
    int status = wireup_commit(w);

    return status ? status : wireup_fence(w);
}

/* The root's verdict is a byte, its status negated, and then the other job's card or the reason. */
static int share_verdict(wireup_t *w, const char *port, int timeout, struct connection *c)
{
    wireup_value_t verdict;

    if (wireup_rank(w) == c->root) {
        int met = meet(w, port, timeout, c);
        g_autofree char *card = write_card(c->token, c->size, c->job);
        g_autofree char *text = g_strdup_printf("%c%s", '0' - met, met ? wireup_error() : card);

        verdict = wireup_string(text);
        cache_store(w->db->cache, wireup_self(w), VERDICT_KEY, &verdict, WIREUP_GLOBAL, false);
    }
    int status = synchronize(w);

    if (status == WIREUP_OK)
        status = wireup_fetch(w, wireup_peer(c->root), VERDICT_KEY, WIREUP_STRING, &verdict);
    if (status != WIREUP_OK)
        return status;
    status = '0' - verdict.as.string[0];
    status =
        status ? FAIL(status, "%s", verdict.as.string + 1) : read_card(verdict.as.string + 1, c);
    wireup_value_free(&verdict);
    return status;
}

static int check_join(const wireup_t *w, int root)
{
    int status = dynamic_require(w, "connecting jobs");

    if (status != WIREUP_OK)
        return status;
    if (root < 0 || root >= wireup_size(w))
        return FAIL(WIREUP_ERR_INVALID, "the root is %d, but the job has ranks 0 to %d", root,
                    wireup_size(w) - 1);
    if (strcmp(w->db->plugin->choice.name, w->dynamic->plugin->choice.name) != 0)
        return FAIL(WIREUP_ERR_UNSUPPORTED, "the %s plugin cannot connect jobs for the %s backend",
                    w->dynamic->plugin->choice.name, w->db->plugin->choice.name);
    return w->dynamic->plugin->can_join ? w->dynamic->plugin->can_join() : WIREUP_OK;
}

static int join(wireup_t *w, const char *port, int timeout, struct connection c, char **job,
                int *size)
{
    int status = check_join(w, c.root);

    if (status != WIREUP_OK)
        return status;
    pthread_mutex_lock(&w->dynamic->collective);
    /* Once the other root hears of this job, all its keys must be there, and all must have read
     * the last verdict before the root replaces it. */
    status = synchronize(w);
    if (status == WIREUP_OK)
        status = share_verdict(w, port, timeout, &c);
    if (status == WIREUP_OK)
        status = w->dynamic->plugin->join(&c);
    if (status == WIREUP_OK) {
        g_array_append_val(w->dynamic->connections, c);
        db_set_connected(w->db, c.job, c.size);
    }
    pthread_mutex_unlock(&w->dynamic->collective);
    if (status == WIREUP_OK && job)
        *job = g_strdup(c.job);
    if (status == WIREUP_OK && size)
        *size = c.size;
    return status;
}

int wireup_accept(wireup_t *w, const char *port, int root, int timeout, char **job, int *size)
{
    return join(w, port, timeout, (struct connection){.root = root, .accepted = true}, job, size);
}

int wireup_connect(wireup_t *w, const char *port, int root, int timeout, char **job, int *size)
{
    return join(w, port, timeout, (struct connection){.root = root}, job, size);
}

/* It leaves every job before it waits for any, so jobs that are connected in a ring cannot block
 * each other. */
static int part(wireup_t *w, const struct connection *leaving, size_t count)
{
    const struct dynamic_plugin *plugin = w->dynamic->plugin;
    int status = plugin->part_waits ? WIREUP_OK : wireup_fence(w);
    char key[KEY_SIZE];

    for (size_t i = 0; i < count; i++) {
        db_set_connected(w->db, leaving[i].job, 0);
        if (leaving[i].root == wireup_rank(w))
            withdraw(w, presence_key(key, &leaving[i], true));
    }
    if (!plugin->part_waits) {
        for (size_t i = 0; status == WIREUP_OK && i < count; i++)
            status = name_await_change(plugin, presence_key(key, &leaving[i], false), nullptr,
                                       WIREUP_FOREVER);
    }
    return status ? status : plugin->part(leaving, count);
}

int wireup_disconnect(wireup_t *w, const char *job)
{
    if (!w || !w->dynamic)
        return MISSING("the handle");
    GArray *connections = w->dynamic->connections;
    int status = WIREUP_OK;

    pthread_mutex_lock(&w->dynamic->collective);
    int first = job ? find_connection(w, job) : 0;
    guint count = job ? 1 : connections->len;

    if (first < 0) {
        status = FAIL(WIREUP_ERR_NOT_FOUND, "this job is not connected to %s", job);
    } else if (count > 0) {
        status = part(w, &g_array_index(connections, struct connection, first), count);
        g_array_remove_range(connections, first, count);
    }
    pthread_mutex_unlock(&w->dynamic->collective);
    return status;
}
