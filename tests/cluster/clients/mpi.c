/* An MPI program, built once for each MPI. Collective verbs speak through their first rank. */
#include "script.h"

#include <arpa/inet.h>
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static MPI_Comm inter = MPI_COMM_NULL; /* to the parent, the last children or the other step */
static char port[MPI_MAX_PORT_NAME];

/* Counts the members by talking to them, which the size alone would not prove. */
static int report_members(const char *label, MPI_Comm comm)
{
    int one = 1, total, position;
    int rc = MPI_Allreduce(&one, &total, 1, MPI_INT, MPI_SUM, comm);
    MPI_Comm_rank(comm, &position);
    if (rc == MPI_SUCCESS && position == 0)
        say("%s of %d", label, total);
    return rc;
}

static int init(char **)
{
    return MPI_Init(nullptr, nullptr) || MPI_Comm_rank(MPI_COMM_WORLD, &rank) ||
           MPI_Comm_size(MPI_COMM_WORLD, &size) ||
           MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN) ||
           MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN) || MPI_Comm_get_parent(&inter);
}

static int finalize(char **)
{
    return MPI_Finalize();
}

static int fence(char **)
{
    return MPI_Barrier(MPI_COMM_WORLD);
}

static int world(char **)
{
    return report_members("world", MPI_COMM_WORLD);
}

static int node(char **)
{
    MPI_Comm comm;
    return MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm) ||
           report_members("node", comm) || MPI_Comm_free(&comm);
}

/* A ring that the MPI may reorder, for which Open MPI asks where each rank runs. */
static int graph(char **)
{
    int self, size, one = 1;
    MPI_Comm comm;
    if (MPI_Comm_rank(MPI_COMM_WORLD, &self) || MPI_Comm_size(MPI_COMM_WORLD, &size))
        return -1;
    return MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &self, &one, &(int){(self + 1) % size}, &one,
                                 MPI_INFO_NULL, 1, &comm) ||
           MPI_Barrier(comm) || MPI_Comm_free(&comm);
}

static int show_attribute(const char *label, int key)
{
    int *value, known;
    if (MPI_Comm_get_attr(MPI_COMM_WORLD, key, (void *)&value, &known) || !known)
        return -1;
    say("%s=%d", label, *value);
    return 0;
}

static int appnum(char **)
{
    return show_attribute("appnum", MPI_APPNUM);
}

static int universe(char **)
{
    return show_attribute("universe", MPI_UNIVERSE_SIZE);
}

static int abort_job(char **arg)
{
    return MPI_Abort(MPI_COMM_WORLD, number(arg[0]));
}

static MPI_Info take_hints(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < nhints; i++)
        MPI_Info_set(info, hints[i].key, hints[i].value);
    return info;
}

static int spawn(char **arg)
{
    char *word[MAX_WORDS];
    int codes[MAX_RANKS], count = number(arg[0]);
    MPI_Info info = take_hints();
    split_words(arg[1], word);
    memset(codes, -1, sizeof codes);
    int rc = MPI_Comm_spawn(word[0], word + 1, count, info, 0, MPI_COMM_WORLD, &inter, codes);
    MPI_Info_free(&info);
    for (int i = 0; rc == MPI_SUCCESS && i < count; i++)
        rc = codes[i];
    return rc;
}

/* One process of the first command and two of the second. */
static int spawn_two(char **arg)
{
    char *first[MAX_WORDS], *second[MAX_WORDS];
    split_words(arg[0], first);
    split_words(arg[1], second);
    return MPI_Comm_spawn_multiple(
        2, (char *[]){first[0], second[0]}, (char **[]){first + 1, second + 1}, (int[]){1, 2},
        (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL}, 0, MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
}

/* The side that passes 0 comes first. */
static int merge(char **arg)
{
    MPI_Comm all;
    return MPI_Intercomm_merge(inter, number(arg[0]), &all) || report_members("union", all) ||
           MPI_Comm_free(&all);
}

static int disconnect(char **)
{
    return MPI_Comm_disconnect(&inter);
}

static int open_port(char **arg)
{
    return MPI_Open_port(MPI_INFO_NULL, port) || write_file(arg[0], port);
}

static int accept_step(char **)
{
    return MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
}

/* An empty argument stands for the port that was looked up. */
static int connect_step(char **arg)
{
    return MPI_Comm_connect(arg[0][0] ? arg[0] : port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
}

static int publish(char **arg)
{
    return MPI_Publish_name(arg[0], MPI_INFO_NULL, port);
}

static int lookup(char **arg)
{
    return MPI_Lookup_name(arg[0], MPI_INFO_NULL, port);
}

static int unpublish(char **arg)
{
    return MPI_Unpublish_name(arg[0], MPI_INFO_NULL, port);
}

/* MPI_Comm_join over a loopback connection. With "listen" the port's number goes into the file
 * "join"; any other argument is that number. */
static int join(char **arg)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *generic = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    char text[16];
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0)
        return -1;
    if (strcmp(arg[0], "listen") != 0) {
        address.sin_port = htons((uint16_t)number(arg[0]));
        return connect(fd, generic, length) || MPI_Comm_join(fd, &inter);
    }
    if (bind(fd, generic, length) || listen(fd, 1) || getsockname(fd, generic, &length))
        return -1;
    snprintf(text, sizeof text, "%d", ntohs(address.sin_port));
    return write_file("join", text) || MPI_Comm_join(accept(fd, nullptr, nullptr), &inter);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
/* Opens a session, builds a communicator of the given ranks, uses it and closes the session. */
static int session(char **arg)
{
    MPI_Session handle;
    MPI_Group all, some;
    MPI_Comm comm;
    int ranks[MAX_RANKS], count = expand_ranks(arg[1], ranks);
    return MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &handle) ||
           MPI_Group_from_session_pset(handle, "mpi://WORLD", &all) ||
           MPI_Group_incl(all, count, ranks, &some) ||
           MPI_Comm_create_from_group(some, arg[0], MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) ||
           report_members(arg[0], comm) || MPI_Comm_free(&comm) || MPI_Group_free(&some) ||
           MPI_Group_free(&all) || MPI_Session_finalize(&handle);
}
#endif

#ifdef MPIX_ERR_PROC_FAILED
static int shrink(char **)
{
    MPI_Comm rest;
    MPI_Barrier(MPI_COMM_WORLD); /* It fails, which is how the survivors learn. */
    return MPIX_Comm_shrink(MPI_COMM_WORLD, &rest) || report_members("rest", rest);
}
#endif

const struct verb client_verbs[] = {
    {"init", 0, init},
    {"finalize", 0, finalize},
    {"fence", 0, fence},
    {"world", 0, world},
    {"node", 0, node},
    {"graph", 0, graph},
    {"appnum", 0, appnum},
    {"universe", 0, universe},
    {"abort", 1, abort_job},
    {"spawn", 2, spawn},
    {"spawn-two", 2, spawn_two},
    {"merge", 1, merge},
    {"disconnect", 0, disconnect},
    {"open-port", 1, open_port},
    {"accept", 0, accept_step},
    {"connect", 1, connect_step},
    {"publish", 1, publish},
    {"lookup", 1, lookup},
    {"unpublish", 1, unpublish},
    {"join", 1, join},
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    {"session", 2, session},
#endif
#ifdef MPIX_ERR_PROC_FAILED
    {"shrink", 0, shrink},
#endif
    {},
};
