/* Times libwireup's pmi backend against one PMI key for each value, on the server that started it.
 * In a round each rank stores 40 keys, fences, and reads all keys of all ranks.
 *
 *   make tests/library/speed && srun --mpi=pmi2 -N4 -n16 tests/library/speed */
#include "plugins/pmi/link.h"
#include "tests/library/expect.h"

#include <glib.h>

enum {
    KEYS = 40,
    ROUNDS = 3,
    FETCHES = 1000000,
};

static wireup_t *w;
static char keys[KEYS][16];

static void packed_round(int round)
{
    wireup_value_t value;

    for (int i = 0; i < KEYS; i++)
        OK(wireup_store(w, wireup_self(w), keys[i], wireup_int(round + i), WIREUP_GLOBAL));
    OK(wireup_commit(w));
    OK(wireup_fence(w));
    for (int rank = 0; rank < wireup_size(w); rank++) {
        for (int i = 0; i < KEYS; i++) {
            OK(wireup_fetch(w, wireup_peer(rank), keys[i], WIREUP_INT, &value));
            EXPECT(value.as.i == round + i);
        }
    }
}

static void plain_round(int round)
{
    char key[64];
    char value[64];

    for (int i = 0; i < KEYS; i++) {
        snprintf(key, sizeof key, "%d-%d-%.15s", round, wireup_rank(w), keys[i]);
        snprintf(value, sizeof value, "%d", round + i);
        EXPECT(pmi_client_put(pmi_link, key, value, nullptr) == 0);
    }
    EXPECT(pmi_client_fence(pmi_link, nullptr) == 0);
    for (int rank = 0; rank < wireup_size(w); rank++) {
        for (int i = 0; i < KEYS; i++) {
            snprintf(key, sizeof key, "%d-%d-%.15s", round, rank, keys[i]);
            EXPECT(pmi_client_get(pmi_link, nullptr, rank, key, value, sizeof value, nullptr) > 0);
            EXPECT(strtol(value, nullptr, 10) == round + i);
        }
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median in milliseconds, up to the fence that shows that all ranks have finished. */
static double time_rounds(void (*run)(int))
{
    double times[ROUNDS];

    OK(wireup_fence(w));
    for (int round = 0; round < ROUNDS; round++) {
        gint64 start = g_get_monotonic_time();

        run(round);
        OK(wireup_fence(w));
        times[round] = (double)(g_get_monotonic_time() - start) / 1e3;
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2];
}

static double time_fetch(void)
{
    wireup_proc_t last = wireup_peer(wireup_size(w) - 1);
    gint64 start = g_get_monotonic_time();
    wireup_value_t value;

    for (int i = 0; i < FETCHES; i++)
        OK(wireup_fetch(w, last, keys[i % KEYS], WIREUP_INT, &value));
    return (double)(g_get_monotonic_time() - start) * 1e3 / FETCHES;
}

int main(void)
{
    OK(wireup_init(0, &w));
    EXPECT(pmi_link);
    for (int i = 0; i < KEYS; i++)
        snprintf(keys[i], sizeof keys[i], "btl.key%d", i);
    double packed = time_rounds(packed_round);
    double plain = time_rounds(plain_round);

    if (wireup_rank(w) == 0)
        printf("%d ranks: packed %.2f ms, key by key %.2f ms (%.1fx); repeated fetch %.0f ns\n",
               wireup_size(w), packed, plain, plain / packed, time_fetch());
    OK(wireup_fence(w));
    OK(wireup_finalize(w));
    return 0;
}
