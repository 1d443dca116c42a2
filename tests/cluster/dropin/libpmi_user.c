/* libpmi_user ACTION...: exchanges keys through libpmi, then does each action. */
#include "plugins/pmi/dropin/libpmi.h"
#include "tests/cluster/dropin/expect.h"

static int rank, size;
static char job[TEXT_SIZE], text[TEXT_SIZE];

static void exchange(void)
{
    for (int round = 0; round < 3; round++) {
        OK(PMI_KVS_Put(job, label("key", round, rank), label("value", round, rank)));
        OK(PMI_KVS_Commit(job));
        OK(PMI_Barrier());
        for (int peer = 0; peer < size; peer++) {
            OK(PMI_KVS_Get(job, label("key", round, peer), text, sizeof text));
            OK(strcmp(text, label("value", round, peer)));
        }
    }
    EXPECT(PMI_KVS_Get(job, "absent", text, sizeof text) != 0);
    EXPECT(PMI_KVS_Get(job, label("key", 0, 0), text, 2) != 0);
}

static void longest(void)
{
    char value[TEXT_SIZE] = "";
    int limit;

    OK(PMI_KVS_Get_value_length_max(&limit));
    EXPECT(limit % 2 == 0 && limit <= TEXT_SIZE);
    memset(value, 'x', limit - 1);
    OK(PMI_KVS_Put(job, label("long", 0, rank), value));
    OK(PMI_Barrier());
    OK(PMI_KVS_Get(job, label("long", 0, (rank + 1) % size), text, limit));
    OK(strcmp(text, value));
}

static void clique(void)
{
    int count, ranks[64];

    OK(PMI_Get_clique_size(&count));
    OK(PMI_Get_clique_ranks(ranks, 64));
    printf("%d with", rank);
    for (int i = 0; i < count; i++)
        printf(" %d", ranks[i]);
    printf("\n");
}

static void spaces(void)
{
    char space[TEXT_SIZE], key[TEXT_SIZE];

    OK(PMI_KVS_Create(space, sizeof space));
    OK(PMI_KVS_Put(space, "key-0-0", "any text; a=b"));
    OK(PMI_KVS_Put(job, label("space", 0, rank), space));
    OK(PMI_Barrier());
    OK(PMI_KVS_Get(job, label("space", 0, (rank + 1) % size), space, sizeof space));
    OK(PMI_KVS_Iter_first(space, key, sizeof key, text, sizeof text));
    EXPECT(strcmp(key, "key-0-0") == 0 && strcmp(text, "any text; a=b") == 0);
    OK(PMI_KVS_Iter_next(space, key, sizeof key, text, sizeof text));
    EXPECT(*key == '\0');
    OK(PMI_KVS_Destroy(space));
}

static void names(void)
{
    OK(PMI_Publish_name(label("service", 0, rank), label("port", 0, rank)));
    OK(PMI_Barrier());
    OK(PMI_Lookup_name(label("service", 0, (rank + 1) % size), text));
    OK(strcmp(text, label("port", 0, (rank + 1) % size)));
    OK(PMI_Barrier());
    OK(PMI_Unpublish_name(label("service", 0, rank)));
    EXPECT(PMI_Lookup_name(label("service", 0, rank), text) != 0);
}

static void spawn(const char *program)
{
    const char *arguments[] = {"child", nullptr};
    int errors[2] = {1, 1};

    OK(PMI_Spawn_multiple(1, &program, (const char **[]){arguments}, (int[]){2}, nullptr, nullptr,
                          1, &(struct pmi_pair){"gift", "from-parent"}, errors));
    EXPECT(errors[0] == 0 && errors[1] == 1);
}

int main(int argc, char **argv)
{
    int spawned;

    EXPECT(PMI_Get_rank(&rank) != 0);
    OK(PMI_Init(&spawned));
    OK(PMI_Get_rank(&rank));
    OK(PMI_Get_size(&size));
    OK(PMI_KVS_Get_my_name(job, sizeof job));
    exchange();
    longest();
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "clique") == 0)
            clique();
        else if (strcmp(argv[i], "spaces") == 0)
            spaces();
        else if (strcmp(argv[i], "names") == 0)
            names();
        else if (strcmp(argv[i], "spawn") == 0)
            spawn(argv[0]);
        else if (strcmp(argv[i], "child") == 0)
            EXPECT(spawned && PMI_KVS_Get(job, "gift", text, sizeof text) == 0 &&
                   strcmp(text, "from-parent") == 0);
        else if (strcmp(argv[i], "abort") == 0 && rank == size - 1)
            PMI_Abort(42, "on purpose");
    }
    OK(PMI_Barrier());
    OK(PMI_Finalize());
    if (rank == 0)
        printf("ok size=%d\n", size);
    return 0;
}
