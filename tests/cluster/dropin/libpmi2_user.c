/* libpmi2_user ACTION...: exchanges keys and node attributes through whichever libpmi2 the loader
 * finds, then does each action. It is built with Slurm's header and library. */
#include "tests/cluster/dropin/expect.h"

#include <slurm/pmi2.h>
#include <unistd.h>

static int rank, size, length, found;
static char job[TEXT_SIZE], text[TEXT_SIZE];

static void check_round(int round)
{
    for (int peer = 0; peer < size; peer++) {
        OK(PMI2_KVS_Get(job, peer, label("key", round, peer), text, sizeof text, &length));
        EXPECT(strcmp(text, label("value", round, peer)) == 0 && length == (int)strlen(text));
    }
}

static void exchange(void)
{
    for (int round = 0; round < 3; round++) {
        OK(PMI2_KVS_Put(label("key", round, rank), label("value", round, rank)));
        OK(PMI2_KVS_Fence());
        check_round(round);
    }
    OK(PMI2_KVS_Get(job, 0, label("key", 0, 0), text, 3, &length));
    EXPECT(strcmp(text, "va") == 0 && length == -(int)strlen("value-0-0"));
    OK(PMI2_Info_GetJobAttr("PMI_process_mapping", text, sizeof text, &found));
    EXPECT(found && strncmp(text, "(vector,", strlen("(vector,")) == 0);
}

static void attributes(void)
{
    int numbers[2], count;

    OK(PMI2_Info_PutNodeAttr(label("attribute", 0, rank), "4,5,6"));
    OK(PMI2_Info_GetNodeAttr(label("attribute", 0, rank), text, sizeof text, &found, 1));
    EXPECT(found && strcmp(text, "4,5,6") == 0);
    OK(PMI2_Info_GetNodeAttrIntArray(label("attribute", 0, rank), numbers, 2, &count, &found));
    EXPECT(found && count == 2 && numbers[1] == 5);
}

static void ring(void)
{
    char left[TEXT_SIZE], right[TEXT_SIZE];
    int position, count;

    OK(PMIX_Ring(label("rank", 0, rank), &position, &count, left, right, TEXT_SIZE));
    OK(PMI2_KVS_Put(label("at", 0, position), label("rank", 0, rank)));
    OK(PMI2_KVS_Fence());
    OK(PMI2_KVS_Get(nullptr, -1, label("at", 0, (position + 1) % count), text, TEXT_SIZE, &length));
    OK(strcmp(text, right));
    OK(PMI2_KVS_Get(nullptr, -1, label("at", 0, (position + count - 1) % count), text, TEXT_SIZE,
                    &length));
    OK(strcmp(text, left));
}

/* Reads every key while the socket is out of reach. */
static void offline(void)
{
    const char *variable = getenv("PMI_FD");
    int fd = variable ? (int)strtol(variable, nullptr, 10) : -1, saved = dup(fd);

    EXPECT(saved >= 0 && close(fd) == 0);
    check_round(2);
    EXPECT(dup2(saved, fd) == fd);
}

/* The child reads a key of its parent's, and the parent waits for its name to show that it has. */
static void spawn(const char *program)
{
    const char *arguments[] = {"child"};
    const MPID_Info parent = {.key = "parent", .value = job}, *preput[] = {&parent};
    char child[TEXT_SIZE];
    int error = 1;

    OK(PMI2_Job_Spawn(1, &program, (int[]){1}, (const char **[]){arguments}, (int[]){1}, nullptr,
                      nullptr, 1, preput, child, sizeof child, &error));
    OK(error);
    while (PMI2_Nameserv_lookup("done", nullptr, text, sizeof text) != 0)
        usleep(20000);
    OK(strcmp(text, child));
    OK(PMI2_Nameserv_publish("seen", nullptr, "yes"));
    while (PMI2_Nameserv_lookup("done", nullptr, text, sizeof text) == 0)
        usleep(20000);
}

static void child(void)
{
    char parent[TEXT_SIZE];

    OK(PMI2_KVS_Get(nullptr, -1, "parent", parent, sizeof parent, &length));
    OK(PMI2_Job_Connect(parent, nullptr));
    OK(PMI2_KVS_Get(parent, 0, label("key", 1, 0), text, sizeof text, &length));
    OK(strcmp(text, label("value", 1, 0)));
    OK(PMI2_Job_Disconnect(parent));
    OK(PMI2_Nameserv_publish("done", nullptr, job));
    while (PMI2_Nameserv_lookup("seen", nullptr, text, sizeof text) != 0)
        usleep(20000);
    OK(PMI2_Nameserv_unpublish("done", nullptr));
}

int main(int argc, char **argv)
{
    int spawned, appnum;

    OK(PMI2_Init(&spawned, &size, &rank, &appnum));
    OK(PMI2_Job_GetId(job, sizeof job));
    exchange();
    attributes();
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "ring") == 0)
            ring();
        else if (strcmp(argv[i], "offline") == 0)
            offline();
        else if (strcmp(argv[i], "spawn") == 0)
            spawn(argv[0]);
        else if (strcmp(argv[i], "child") == 0)
            child();
    }
    OK(PMI2_KVS_Fence());
    OK(PMI2_Finalize());
    if (rank == 0)
        printf("ok size=%d\n", size);
    return 0;
}
