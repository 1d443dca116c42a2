/* The requests of a PMIx client that the daemon reads itself. */
#include "plugins/pmix/server/data.h"
#include "plugins/pmix/server/library.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void clean_up(struct host *, const struct cleanup *cleanup)
{
    if (strchr(cleanup->path, ','))
        abort();
}

static size_t measure(char *value, size_t most)
{
    return most ? (uint8_t)*value % 8 : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct library_module module = {.measure = measure};
    static const struct step step = {.name = "j", .size = 2, .task_count = 1};
    static struct host host = {.step = &step, .clean_up = clean_up};
    struct client client = {};
    struct server state = {.host = &host, .step = &step, .clients = &client};
    struct get get;

    if (size < COMMAND_SIZE)
        return 0;
    g_autofree char *bytes = memcpy(g_malloc(size), data, size);
    struct reader in = peek_reader(bytes + 1, size - 1);
    struct pending *pending = g_new0(struct pending, 1);

    server = &state;
    library = &module;
    pending->command = *data;
    peek_request(in, pending);
    pending_destroy(pending);
    if (peek_get(in, &get) && get.key && get.key + strlen(get.key) >= in.end)
        abort();
    peek_cleanup(in);
    peek_wants_system_events(in);
    /* A rank's second program has its first one's data taken apart. */
    for (uint64_t connection = 1; connection <= 2; connection++)
        data_commit(0, connection, in);
    g_bytes_unref(client.for_local.data);
    g_bytes_unref(client.for_remote.data);
    server = nullptr;
    return 0;
}
