/* What libwireup promises, checked under any launcher.
 *
 *   conformance SIZE PLUGIN [names|spawn|connect]
 *
 * SIZE and the discovery PLUGIN are what it must find. The last word is how much of dynamic
 * processes must work; each includes those before it. Every rank that passes prints "ok". */
#include "tests/library/expect.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 80000,
    LARGE = 3 * 1000 * 1000,
    THREADS = 4,
    CHILDREN = 3,
};

static wireup_t *w;
static wireup_proc_t self;
static int size;

static void share(const char *key, wireup_value_t value)
{
    OK(wireup_store(w, self, key, value, WIREUP_GLOBAL));
}

static void synchronize(void)
{
    OK(wireup_commit(w));
    OK(wireup_fence(w));
}

static wireup_value_t peek(wireup_proc_t proc, const char *key, enum wireup_type type)
{
    wireup_value_t value;

    OK(wireup_fetch_pointer(w, proc, key, type, &value));
    return value;
}

static int64_t number(int rank, const char *key)
{
    return peek(wireup_peer(rank), key, WIREUP_INT).as.i;
}

static bool lacks(wireup_proc_t proc, const char *key)
{
    wireup_value_t value;

    return wireup_fetch_pointer(w, proc, key, WIREUP_ANY, &value) == WIREUP_ERR_NOT_FOUND;
}

static size_t count_keys(int rank, const char *pattern)
{
    wireup_pair_t *pairs;
    size_t count;

    OK(wireup_fetch_multiple(w, wireup_peer(rank), pattern, &pairs, &count));
    wireup_pairs_free(pairs, count);
    return count;
}

static void check_names_and_map(void)
{
    const wireup_map_t *map;
    int ranks = 0;

    share("job", wireup_string(self.job));
    share("node", wireup_int(wireup_node(w)));
    share("local", wireup_int(wireup_local_rank(w)));
    share("app", wireup_int(wireup_app(w)));
    synchronize();
    OK(wireup_map(w, &map));
    for (int rank = 0; rank < size; rank++) {
        int node = wireup_map_node_of(map, rank);
        int local = wireup_map_local_rank(map, rank);
        int app = wireup_map_app_of(map, rank);

        EXPECT(strcmp(peek(wireup_peer(rank), "job", WIREUP_STRING).as.string, self.job) == 0);
        EXPECT(node >= 0 && node == number(rank, "node"));
        EXPECT(local >= 0 && local == number(rank, "local"));
        EXPECT(app == number(rank, "app") ||
               (app == WIREUP_UNKNOWN && strcmp(wireup_plugin(w, WIREUP_DISCOVERY), "pmix") != 0));
        EXPECT(wireup_map_node_rank(map, node, local) == rank);
    }
    for (int node = 0; node < wireup_map_node_count(map); node++)
        ranks += wireup_map_node_size(map, node);
    EXPECT(ranks == size);
    EXPECT(wireup_map_node_name(map, wireup_node(w)));
    EXPECT(wireup_map_node_of(map, size) == WIREUP_UNKNOWN);
}

static void check_types(void)
{
    static const char text[] = " a;b=c\\ \"d\"\n\xc3\xa9";
    unsigned char bytes[256];
    wireup_value_t value;

    for (int i = 0; i < 256; i++)
        bytes[i] = (unsigned char)i;
    share("int", wireup_int(INT64_MIN + self.rank));
    share("uint", wireup_uint(UINT64_MAX - self.rank));
    share("float", wireup_float(0.1 * self.rank));
    share("a key; with=all\nsorts", wireup_string(text));
    share("empty", wireup_string(""));
    share("none", wireup_bytes(nullptr, 0));
    share("bytes", wireup_bytes(bytes, sizeof bytes));
    synchronize();
    for (int rank = 0; rank < size; rank++) {
        wireup_proc_t peer = wireup_peer(rank);

        EXPECT(number(rank, "int") == INT64_MIN + rank);
        EXPECT(peek(peer, "uint", WIREUP_UINT).as.u == UINT64_MAX - rank);
        EXPECT(peek(peer, "float", WIREUP_FLOAT).as.f == 0.1 * rank);
        EXPECT(strcmp(peek(peer, "a key; with=all\nsorts", WIREUP_STRING).as.string, text) == 0);
        EXPECT(*peek(peer, "empty", WIREUP_STRING).as.string == '\0');
        EXPECT(peek(peer, "none", WIREUP_BYTES).size == 0);
        OK(wireup_fetch(w, peer, "bytes", WIREUP_ANY, &value));
        EXPECT(value.type == WIREUP_BYTES && value.size == sizeof bytes);
        EXPECT(memcmp(value.as.bytes, bytes, sizeof bytes) == 0);
        wireup_value_free(&value);
        EXPECT(wireup_fetch(w, peer, "bytes", WIREUP_STRING, &value) == WIREUP_ERR_TYPE);
        EXPECT(lacks(peer, "absent"));
    }
    EXPECT(wireup_fetch(w, wireup_peer(size), "int", WIREUP_INT, &value) == WIREUP_ERR_INVALID);
}

static void check_scopes(void)
{
    OK(wireup_store(w, self, "near", wireup_int(self.rank), WIREUP_NODE));
    OK(wireup_store(w, self, "private", wireup_int(1), WIREUP_INTERNAL));
    share("narrowed", wireup_int(1));
    synchronize();
    OK(wireup_store(w, self, "narrowed", wireup_int(2), WIREUP_NODE));
    synchronize();
    for (int rank = 0; rank < size; rank++) {
        wireup_proc_t peer = wireup_peer(rank);

        if (number(rank, "node") == wireup_node(w))
            EXPECT(number(rank, "near") == rank && number(rank, "narrowed") == 2);
        else
            EXPECT(lacks(peer, "near") && lacks(peer, "narrowed"));
        EXPECT(lacks(peer, "private") == (rank != self.rank));
    }
}

static void check_notes_on_others(void)
{
    wireup_proc_t next = wireup_peer((self.rank + 1) % size);

    if (size == 1)
        return;
    OK(wireup_store(w, next, "note", wireup_int(7), WIREUP_GLOBAL));
    OK(wireup_store(w, next, "node", wireup_int(-7), WIREUP_GLOBAL));
    synchronize();
    EXPECT(number(next.rank, "note") == 7 && number(next.rank, "node") == -7);
    EXPECT(lacks(self, "note"));
    OK(wireup_remove(w, next, "node"));
    EXPECT(number(next.rank, "node") >= 0 && number(next.rank, "note") == 7);
    OK(wireup_remove(w, next, nullptr));
    EXPECT(lacks(next, "note") && number(next.rank, "node") >= 0);
}

static void check_wildcards(void)
{
    char key[32];

    for (int i = 39; i >= 0; i--) {
        snprintf(key, sizeof key, "btl.%02d", i);
        share(key, wireup_int(100 * self.rank + i));
    }
    share("btlx", wireup_int(0));
    synchronize();
    for (int rank = 0; rank < size; rank++) {
        wireup_pair_t *pairs;
        size_t count;

        OK(wireup_fetch_multiple(w, wireup_peer(rank), "btl.*", &pairs, &count));
        EXPECT(count == 40);
        for (int i = 0; i < 40; i++)
            EXPECT(pairs[i].value.as.i == 100 * rank + i);
        wireup_pairs_free(pairs, count);
        EXPECT(count_keys(rank, "btl.?7") == 4 && count_keys(rank, "pml.*") == 0);
    }
}

static void check_overwriting(void)
{
    for (int round = 0; round < 5; round++) {
        wireup_request_t *first;
        wireup_request_t *second;

        share("round", wireup_int(-1));
        OK(wireup_commit(w));
        share("round", wireup_int(round));
        OK(wireup_commit(w));
        OK(wireup_fence_begin(w, &first));
        while (!wireup_fence_ready(first))
            usleep(1000);
        OK(wireup_fence_end(first));
        for (int rank = 0; rank < size; rank++)
            EXPECT(number(rank, "round") == round);
        OK(wireup_fence_begin(w, &first));
        OK(wireup_fence_begin(w, &second));
        OK(wireup_fence_end(second));
        EXPECT(wireup_fence_ready(first));
        OK(wireup_fence_end(first));
    }
}

static void *work(void *arg)
{
    const char *key = arg;
    wireup_t *again;

    OK(wireup_init(0, &again));
    EXPECT(again == w);
    for (int i = 0; i < 20; i++) {
        wireup_value_t value;

        share(key, wireup_int(i));
        OK(wireup_commit(w));
        OK(wireup_fetch(w, wireup_peer(i % size), "job", WIREUP_STRING, &value));
        EXPECT(strcmp(value.as.string, self.job) == 0);
        wireup_value_free(&value);
        EXPECT(count_keys(i % size, "btl.*") == 40);
        if (i % 10 == 0)
            OK(wireup_fence(w));
    }
    OK(wireup_finalize(again));
    return nullptr;
}

static void check_threads(void)
{
    static char keys[THREADS][3] = {"t0", "t1", "t2", "t3"};
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&threads[i], nullptr, work, keys[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    synchronize();
    for (int rank = 0; rank < size; rank++)
        for (int i = 0; i < THREADS; i++)
            EXPECT(number(rank, keys[i]) == 19);
}

static void check_removal(void)
{
    OK(wireup_fence(w));
    OK(wireup_remove(w, self, "btl.00"));
    OK(wireup_remove(w, wireup_peer(WIREUP_ALL_RANKS), "btl.01"));
    synchronize();
    for (int rank = 0; rank < size; rank++)
        EXPECT(count_keys(rank, "btl.*") == 38 && lacks(wireup_peer(rank), "btl.00"));
    OK(wireup_fence(w));
    OK(wireup_remove_all(w));
    synchronize();
    for (int rank = 0; rank < size; rank++)
        EXPECT(count_keys(rank, nullptr) == 0);
    OK(wireup_fence(w));
}

static void check_large_value(void)
{
    unsigned char *bytes = malloc(LARGE);

    EXPECT(bytes);
    if (self.rank == size - 1)
        OK(wireup_store_pointer(w, self, "large", wireup_bytes(bytes, LARGE), WIREUP_GLOBAL));
    for (unsigned i = 0; i < LARGE; i++)
        bytes[i] = (unsigned char)(i * 2654435761U >> 24);
    synchronize();
    if (self.rank == 0) {
        wireup_value_t value = peek(wireup_peer(size - 1), "large", WIREUP_BYTES);

        EXPECT(value.size == LARGE && memcmp(value.as.bytes, bytes, LARGE) == 0);
    }
    OK(wireup_fence(w));
    OK(wireup_remove(w, self, "large"));
    free(bytes);
}

static void check_unsupported(void)
{
    char *port;

    EXPECT(wireup_port_open(w, &port) == WIREUP_ERR_UNSUPPORTED);
    EXPECT(strstr(wireup_error(), "not supported here: "));
    EXPECT(wireup_publish(w, "name", "value") == WIREUP_ERR_UNSUPPORTED);
}

static void check_published_names(void)
{
    char *port;
    char *found;
    char *job;
    int rank;

    if (self.rank == size - 1) {
        OK(wireup_port_open(w, &port));
        OK(wireup_publish(w, "service", port));
        EXPECT(wireup_publish(w, "service", "other") == WIREUP_ERR_EXISTS);
        free(port);
    }
    OK(wireup_lookup(w, "service", PATIENCE_MS, &port));
    OK(wireup_port_parse(port, &job, &rank));
    EXPECT(strcmp(job, self.job) == 0 && rank == size - 1);
    OK(wireup_port_route(w, port));
    EXPECT(wireup_lookup(w, "nobody", 10, &found) == WIREUP_ERR_TIMEOUT);
    OK(wireup_fence(w));
    if (self.rank == size - 1) {
        OK(wireup_unpublish(w, "service"));
        OK(wireup_port_close(w, port));
    }
    OK(wireup_fence(w));
    EXPECT(wireup_lookup(w, "service", 0, &found) == WIREUP_ERR_NOT_FOUND);
    EXPECT(wireup_port_route(w, port) == WIREUP_ERR_NOT_FOUND);
    free(port);
    free(job);
}

/* Two programs, as one job. Their argument tells them what to do. */
static char *spawn_children(const char *program, const char *role, const char *port)
{
    const char *const env[] = {"GREETING=hello", nullptr};
    const wireup_app_t apps[] = {
        {(const char *const[]){program, role, self.job, nullptr}, 1, env, "/", nullptr},
        {(const char *const[]){program, role, self.job, nullptr}, CHILDREN - 1, env, "/", nullptr},
    };
    char *job;

    OK(wireup_spawn(w, apps, 2, port, &job));
    return job;
}

static void check_spawning(const char *program)
{
    char *greeting;

    if (self.rank == size - 1) {
        free(spawn_children(program, "--report", nullptr));
        OK(wireup_lookup(w, "child", PATIENCE_MS, &greeting));
        EXPECT(strcmp(greeting, "hello") == 0);
        free(greeting);
        OK(wireup_publish(w, "parent", "heard"));
        /* My name goes with my job, so stay until the child has read it. */
        while (wireup_lookup(w, "child", 0, &greeting) == WIREUP_OK) {
            free(greeting);
            usleep(10000);
        }
    }
    OK(wireup_fence(w));
}

static void check_other_side(const char *job, int its_size, int round)
{
    for (int rank = 0; rank < its_size; rank++) {
        wireup_proc_t peer = {job, rank};

        EXPECT(peek(peer, "greeting", WIREUP_INT).as.i == 100 * round + rank);
        EXPECT(lacks(peer, "near") && lacks(peer, "absent"));
    }
}

static void greet(int round)
{
    share("greeting", wireup_int(100 * round + self.rank));
    OK(wireup_store(w, self, "near", wireup_int(1), WIREUP_NODE));
}

/* Connects twice. Finalize has to end the second connection. */
static void check_connecting(const char *program)
{
    int root = size - 1;
    char *port = nullptr;
    char *spawned = nullptr;

    if (self.rank == root)
        OK(wireup_port_open(w, &port));
    EXPECT(wireup_accept(w, port, root, 10, nullptr, nullptr) == WIREUP_ERR_TIMEOUT);
    EXPECT(wireup_connect(w, port, root, 10, nullptr, nullptr) == WIREUP_ERR_INVALID);
    if (self.rank == root)
        spawned = spawn_children(program, "--connect", port);
    for (int round = 0; round < 2; round++) {
        char *job;
        int its_size;

        greet(round);
        OK(wireup_accept(w, port, root, PATIENCE_MS, &job, &its_size));
        EXPECT(its_size == CHILDREN && (!spawned || strcmp(job, spawned) == 0));
        check_other_side(job, its_size, round);
        if (round == 0) {
            OK(wireup_disconnect(w, job));
            EXPECT(lacks((wireup_proc_t){job, 0}, "greeting"));
        }
        free(job);
    }
    free(port);
    free(spawned);
}

static void be_child(const char *role, const char *parent)
{
    const char *greeting = getenv("GREETING");
    char directory[2];
    char *job;
    char *port;
    int rank;

    EXPECT(greeting && strcmp(greeting, "hello") == 0);
    EXPECT(size == CHILDREN && getcwd(directory, sizeof directory));
    EXPECT(wireup_app(w) == WIREUP_UNKNOWN || wireup_app(w) == (self.rank > 0));
    OK(wireup_parent(w, &job, &rank, &port));
    EXPECT(strcmp(job, parent) == 0 && !port == (strcmp(role, "--report") == 0));
    for (int round = 0; port && round < 2; round++) {
        int its_size;

        greet(round);
        OK(wireup_connect(w, port, 0, PATIENCE_MS, nullptr, &its_size));
        EXPECT(rank == its_size - 1);
        check_other_side(job, its_size, round);
        if (round == 0)
            OK(wireup_disconnect(w, nullptr));
    }
    if (!port && self.rank == 0) {
        OK(wireup_publish(w, "child", greeting));
        OK(wireup_lookup(w, "parent", PATIENCE_MS, &port));
        OK(wireup_unpublish(w, "child"));
    }
    free(job);
    free(port);
}

static void check_dynamic(const char *level)
{
    char *program = realpath("/proc/self/exe", nullptr);

    EXPECT(wireup_parent(w, nullptr, nullptr, nullptr) == WIREUP_ERR_NOT_FOUND);
    if (level)
        check_published_names();
    else if (strcmp(wireup_plugin(w, WIREUP_DYNAMIC), "null") == 0)
        check_unsupported();
    /* One spawn only: under Open MPI 4's mpirun a later one can hang in PMIx_Init. */
    if (level && strcmp(level, "spawn") == 0)
        check_spawning(program);
    if (level && strcmp(level, "connect") == 0)
        check_connecting(program);
    free(program);
}

int main(int argc, char **argv)
{
    EXPECT(argc >= 3);
    OK(wireup_init(0, &w));
    self = wireup_self(w);
    size = wireup_size(w);
    if (argv[1][0] == '-') {
        be_child(argv[1], argv[2]);
        OK(wireup_finalize(w));
        return 0;
    }
    EXPECT(size == strtol(argv[1], nullptr, 10) && wireup_first_rank(w) == 0);
    EXPECT(strcmp(wireup_plugin(w, WIREUP_DISCOVERY), argv[2]) == 0);
    check_names_and_map();
    check_types();
    check_scopes();
    check_notes_on_others();
    check_wildcards();
    check_overwriting();
    check_threads();
    check_removal();
    check_dynamic(argv[3]);
    check_large_value();
    OK(wireup_finalize(w));
    puts("ok");
    return 0;
}
