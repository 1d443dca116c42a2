/* One of three jobs, started apart, that all connect to each other: `triangle 0`, 1 and 2. Jobs 1
 * and 2 knock at job 0 together. Job 2 leaves one job at a time, and the others by finalizing. */
#include "tests/library/expect.h"

enum {
    JOBS = 3,
    PATIENCE_MS = 80000,
};

static const char *const names[JOBS] = {"zero", "one", "two"};

int main(int argc, char **argv)
{
    wireup_t *w;
    wireup_value_t value;
    char *peers[JOBS - 1];
    char *port = nullptr;
    int sum = 0;

    EXPECT(argc == 2);
    int me = (int)strtol(argv[1], nullptr, 10);

    OK(wireup_init(0, &w));
    OK(wireup_store(w, wireup_self(w), "job", wireup_int(me), WIREUP_GLOBAL));
    if (wireup_rank(w) == 0) {
        OK(wireup_port_open(w, &port));
        OK(wireup_publish(w, names[me], port));
    }
    for (int i = 0; i < JOBS - 1; i++) {
        char *theirs = nullptr;
        int size;

        if (i < me) {
            OK(wireup_lookup(w, names[i], PATIENCE_MS, &theirs));
            OK(wireup_connect(w, theirs, 0, PATIENCE_MS, &peers[i], &size));
            EXPECT(wireup_connect(w, theirs, 0, PATIENCE_MS, nullptr, nullptr) ==
                   WIREUP_ERR_EXISTS);
        } else {
            OK(wireup_accept(w, port, 0, PATIENCE_MS, &peers[i], &size));
        }
        OK(wireup_fetch(w, (wireup_proc_t){peers[i], size - 1}, "job", WIREUP_INT, &value));
        sum += (int)value.as.i;
        free(theirs);
    }
    EXPECT(sum + me == 0 + 1 + 2);
    for (int i = JOBS - 2; i >= 0; i--) {
        if (me == JOBS - 1)
            OK(wireup_disconnect(w, peers[i]));
        free(peers[i]);
    }
    free(port);
    OK(wireup_finalize(w));
    puts("ok");
    return 0;
}
