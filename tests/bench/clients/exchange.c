/* CLIENT [rounds=1] [peers=-1] [bytes=256] [keys=1] [mode=NAME]
 *
 * In a round each rank puts `keys` cards of `bytes` characters, fences, then reads and checks the
 * cards of `peers` other ranks, or of all. With rounds=0 it exits before any call, which times the
 * launch alone. Rank 0 prints the mean time of the rounds after the first. The modes:
 *
 *   direct   pmix: fences collect no data, and cards are fetched on demand
 *   subset   pmix: even ranks fence with each other, and so do odd ones
 *   names    pmix, pmi1: cards are published and looked up
 *   abort    pmix, pmi1: the last rank prints the time and aborts, while the others sleep */
#include "tests/bench/clients/exchange.h"

#include <stdint.h>
#include <time.h>
#include <unistd.h>

int rank = -1, size;
static char **arguments;

void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "rank %d: %s failed\n", rank, what);
    exit(1);
}

static const char *option(const char *prefix, const char *fallback)
{
    for (char **word = arguments; *word; word++)
        if (strncmp(*word, prefix, strlen(prefix)) == 0)
            return *word + strlen(prefix);
    return fallback;
}

static int number(const char *prefix, const char *fallback)
{
    return (int)strtol(option(prefix, fallback), nullptr, 10);
}

bool mode_is(const char *name)
{
    return strcmp(option("mode=", ""), name) == 0;
}

/* Hex digits that differ for every owner and card, as network addresses do. */
static void make_card(char key[64], char *card, int bytes, int owner, int index)
{
    uint64_t x = 0x9e3779b97f4a7c15U * (uint64_t)(owner + 1) + (uint64_t)index;

    snprintf(key, 64, "card-%d-%d", index, owner);
    for (int i = 0; i < bytes; i++) {
        x = x * 6364136223846793005U + 1442695040888963407U;
        card[i] = "0123456789abcdef"[x >> 60];
    }
    card[bytes] = '\0';
}

static double now_ms(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static void run_round(int first, int keys, int peers, int bytes)
{
    int capacity = bytes < 1024 ? 1024 : bytes + 1, stride = mode_is("subset") ? 2 : 1;
    char key[64], *card = malloc(capacity), *seen = malloc(capacity);

    require(card && seen, "malloc");
    for (int index = first; index < first + keys; index++) {
        make_card(key, card, bytes, rank, index);
        put(key, card);
    }
    fence();
    for (long i = 1; i <= peers; i++) {
        int owner = (int)((rank + i * size / (peers + 1) / stride * stride) % size);

        for (int index = first; index < first + keys; index++) {
            make_card(key, card, bytes, owner, index);
            get(owner, key, seen, capacity);
            require(strcmp(card, seen) == 0, "comparing a card");
        }
    }
    free(card);
    free(seen);
}

static void wait_for_abort(void)
{
    require(give_up, "finding a way to abort");
    if (rank == size - 1) {
        printf("ok size=%d clock_ms=%.3f\n", size, now_ms());
        fflush(stdout);
        give_up();
    }
    sleep(600);
}

int main(int argc, char **argv)
{
    arguments = argv + (argc > 0);
    int rounds = number("rounds=", "1"), peers = number("peers=", "-1");
    int bytes = number("bytes=", "256"), keys = number("keys=", "1");

    if (rounds == 0)
        return 0;
    start();
    if (peers < 0 || peers >= size)
        peers = size - 1;
    run_round(0, keys, peers, bytes);
    double first_done = now_ms();
    for (int round = 1; round < rounds; round++)
        run_round(round * keys, keys, peers, bytes);
    double per_round = rounds > 1 ? (now_ms() - first_done) / (rounds - 1) : 0;
    if (mode_is("abort"))
        wait_for_abort();
    /* Peers may still be asking for this rank's cards, or timing a round that its exit would slow.
     */
    if (mode_is("direct") || mode_is("names") || rounds > 1)
        fence();
    finish();
    if (rank == 0)
        printf("ok size=%d round_ms=%.3f\n", size, per_round);
    return 0;
}
