/* What a PMIx client may expect of put, commit, fence and get. Rank 0 prints "ok" if all holds.
 * Run it with at least two ranks on each of at least two nodes, in blocks. */
#include <pmix.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

static pmix_proc_t self;
static uint32_t size;

static void expect(bool holds, const char *what, int line)
{
    if (holds)
        return;
    fprintf(stderr, "rank %u, line %d: %s\n", self.rank, line, what);
    exit(1);
}

static void put(pmix_scope_t scope, const char *key, uint32_t number)
{
    EXPECT(!PMIx_Put(scope, key, &(pmix_value_t){.type = PMIX_UINT32, .data.uint32 = number}));
    EXPECT(!PMIx_Commit());
}

static pmix_info_t flag(const char *key)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};

    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

static void fence(bool collect)
{
    pmix_info_t info = flag(PMIX_COLLECT_DATA);

    EXPECT(!PMIx_Fence(nullptr, 0, collect ? &info : nullptr, collect));
}

/* Returns the number, or the negative status. */
static int64_t get(pmix_rank_t rank, const char *key, const pmix_info_t *info)
{
    pmix_proc_t owner = self;
    pmix_value_t *value;

    owner.rank = rank;
    pmix_status_t status = PMIx_Get(&owner, key, info, info != nullptr, &value);
    return status ? (int64_t)status : value->data.uint32;
}

static void check_scopes(uint32_t near, uint32_t far)
{
    pmix_info_t immediate = flag(PMIX_IMMEDIATE);

    put(PMIX_LOCAL, "local", self.rank);
    put(PMIX_REMOTE, "remote", self.rank);
    if (self.rank == size - 1)
        put(PMIX_GLOBAL, "unique", 77);
    fence(true);
    EXPECT(get(far, "remote", &immediate) == far && get(far, "local", &immediate) < 0);
    EXPECT(get(near, "local", &immediate) == near);
    EXPECT(get(PMIX_RANK_UNDEF, "unique", nullptr) == 77 &&
           get(PMIX_RANK_UNDEF, "none", nullptr) < 0);
}

/* Enough readers and peers that whole blocks are sent; keys are added, and one is overwritten. */
static void check_epochs(uint32_t near, uint32_t far)
{
    pmix_info_t refresh = flag(PMIX_GET_REFRESH_CACHE);
    char key[16];

    for (uint32_t epoch = 0; epoch < 4; epoch++) {
        snprintf(key, sizeof key, "epoch%u", epoch);
        put(PMIX_GLOBAL, key, self.rank * 10 + epoch);
        if (epoch % 2)
            put(PMIX_GLOBAL, "changing", epoch);
        fence(true);
        for (uint32_t rank = 0; rank < size; rank++)
            EXPECT(get(rank, key, nullptr) == rank * 10 + epoch);
        if (epoch % 2)
            EXPECT(get(near, "changing", &refresh) == epoch &&
                   get(far, "changing", &refresh) == epoch);
        fence(false);
    }
}

static void check_large(uint32_t far)
{
    enum {
        LARGE = 3 * 1024 * 1024
    };
    static char bytes[LARGE];
    pmix_value_t mine = {.type = PMIX_BYTE_OBJECT, .data.bo = {bytes, LARGE}}, *theirs;
    pmix_proc_t owner = self;

    memset(mine.data.bo.bytes, (int)self.rank, LARGE);
    if (self.rank % (size / 2) == 0)
        EXPECT(!PMIx_Put(PMIX_GLOBAL, "large", &mine) && !PMIx_Commit());
    fence(true);
    owner.rank = far - far % (size / 2);
    memset(mine.data.bo.bytes, (int)owner.rank, LARGE);
    EXPECT(!PMIx_Get(&owner, "large", nullptr, 0, &theirs) && theirs->data.bo.size == LARGE);
    EXPECT(memcmp(theirs->data.bo.bytes, mine.data.bo.bytes, LARGE) == 0);
}

static void count(pmix_status_t status, void *finished)
{
    __atomic_add_fetch((int *)finished, status == PMIX_SUCCESS ? 1 : 100, __ATOMIC_SEQ_CST);
}

static void check_overlapping_fences(void)
{
    int finished = 0;

    for (int i = 0; i < 3; i++)
        EXPECT(!PMIx_Fence_nb(nullptr, 0, nullptr, 0, count, &finished));
    while (__atomic_load_n(&finished, __ATOMIC_SEQ_CST) < 3)
        usleep(1000);
    EXPECT(finished == 3);
}

int main(void)
{
    pmix_info_t briefly = {PMIX_TIMEOUT, 0, {.type = PMIX_INT, .data.integer = 1}};

    EXPECT(!PMIx_Init(&self, nullptr, 0));
    size = (uint32_t)get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, nullptr);
    uint32_t near = self.rank ^ 1, far = (self.rank + size / 2) % size;

    check_scopes(near, far);
    check_epochs(near, far);
    check_large(far);
    check_overlapping_fences();
    EXPECT(get(self.rank % 2 ? near : far, "none", &briefly) == PMIX_ERR_TIMEOUT);
    fence(false);
    if (self.rank == 0)
        puts("ok");
    return PMIx_Finalize(nullptr, 0);
}
