/* pmix_churn ROUNDS FILE: before each fence the last rank overwrites a megabyte, and the others add
 * a small key. Then rank 0 checks all those keys, prints "done" and waits for FILE. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char large[1024 * 1024];

static void must(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "%s failed\n", what);
    exit(1);
}

static uint32_t get(pmix_proc_t owner, pmix_rank_t rank, const char *key)
{
    pmix_value_t *value;

    owner.rank = rank;
    must(!PMIx_Get(&owner, key, nullptr, 0, &value), key);
    return value->data.uint32;
}

static const char *key_of(uint32_t round)
{
    static char key[32];

    snprintf(key, sizeof key, "key%u", round);
    return key;
}

int main(int argc, char **argv)
{
    pmix_info_t collect = {PMIX_COLLECT_DATA, 0, {.type = PMIX_BOOL, .data.flag = true}};
    pmix_proc_t self;

    must(argc == 3 && !PMIx_Init(&self, nullptr, 0), "init");
    uint32_t last = get(self, PMIX_RANK_WILDCARD, PMIX_JOB_SIZE) - 1;
    uint32_t rounds = strtoul(argv[1], nullptr, 10);

    for (uint32_t round = 0; round < rounds; round++) {
        pmix_value_t big = {PMIX_BYTE_OBJECT, .data.bo = {large, sizeof large}};
        pmix_value_t small = {PMIX_UINT32, .data.uint32 = round};

        memset(large, (int)round, sizeof large);
        must(!(self.rank == last ? PMIx_Put(PMIX_GLOBAL, "large", &big)
                                 : PMIx_Put(PMIX_GLOBAL, key_of(round), &small)),
             "put");
        must(!PMIx_Commit() && !PMIx_Fence(nullptr, 0, &collect, 1), "fence");
    }
    if (self.rank == 0) {
        for (uint32_t i = 0; i < rounds * last; i++)
            must(get(self, i % last, key_of(i / last)) == i / last, "comparing");
        puts("done");
        fflush(stdout);
        while (access(argv[2], F_OK) < 0)
            usleep(10000);
    }
    return PMIx_Finalize(nullptr, 0);
}
