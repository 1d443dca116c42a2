/* What daemons say to each other, and how it is framed.
 *
 * A message is a header, arguments as a GVariant whose type follows from the message's, and opaque
 * data. Users' text travels as byte strings, since it need not be UTF-8. */
#ifndef WIREUP_MESSAGE_H
#define WIREUP_MESSAGE_H

#include "common/terms.h"

/* "->" gives the reply of a message that is a call. */
enum message_type {
    MESSAGE_REPLY,

    /* From a node to its coordinator. */
    MESSAGE_JOIN,    /* a local rank, its part's first rank, port -> map, universe, salt, preput */
    MESSAGE_LOCATE,  /* node -> address, port */
    MESSAGE_ACTIVE,  /* whether any local rank is between init and finalize */
    MESSAGE_STARTED, /* in a spawned step: every local rank has initialised or ended */
    MESSAGE_FATES,   /* tree rounds done, [local rank, enum fate, wait status or -1] */
    MESSAGE_WAITING, /* tree rounds done, other rounds done, [key of a collective] */
    MESSAGE_LATE,    /* enum lateness, key, tree rounds done, seconds */
    MESSAGE_ABORT,   /* rank, code, text */
    MESSAGE_FAIL,    /* text */
    MESSAGE_SAY,     /* text */
    MESSAGE_LEGACY,  /* [protocol, rank, length]; their data -> */
    MESSAGE_SPAWN,   /* rank, [SPAWN_APP], preput, oversubscribe, must_init -> job, map */

    /* From a coordinator to its nodes. */
    MESSAGE_SURVEY, /* key -> tree rounds done, other rounds done, [SURVEY_RANK] */
    MESSAGE_SIGNAL, /* signal number */
    MESSAGE_DEAD,   /* rank */

    /* Passed along from one daemon to the next until one can answer. */
    MESSAGE_COLLECT,   /* key, whether it collects; data -> context; data, in parts */
    MESSAGE_FETCH,     /* protocol, job, rank, key, time-out -> data */
    MESSAGE_PUBLISH,   /* rank, range, life, NAME_LIST -> */
    MESSAGE_LOOKUP,    /* rank, keys, wait, timeout -> NAME_LIST */
    MESSAGE_UNPUBLISH, /* rank, all, keys -> */
    MESSAGE_DESCRIBE,  /* job -> job, map */
    MESSAGE_STATUS,    /* -> step, map, [SURVEY_RANK] */

    /* Between coordinators and the broker. */
    MESSAGE_ENROL,     /* job, JOB.STEP, launcher, map, the reservation that it fills or 0 -> */
    MESSAGE_KNOCK,     /* the broker asks a coordinator to enrol -> */
    MESSAGE_GONE,      /* [rank] */
    MESSAGE_RESERVE,   /* SLOTS_REQUEST -> reservation, map, whether to try again, reason */
    MESSAGE_RELEASE,   /* reservation */
    MESSAGE_BORN,      /* reservation, whether it started, job, map -> */
    MESSAGE_COLLAPSED, /* from the broker: the JOB.STEP of a connected step */

    /* Between `wireup run` and its starters, which also use MESSAGE_ABORT and MESSAGE_SIGNAL. */
    MESSAGE_READY,  /* node -> */
    MESSAGE_OUTPUT, /* rank, descriptor; data -> */
    MESSAGE_INPUT,  /* data, empty at the end -> */
    MESSAGE_ENDED,  /* the rank that ended worst, its wait status -> */

    /* From a node to its coordinator, with report=timing. */
    MESSAGE_MILESTONE, /* enum milestone, a rank or a fence's turn with its key, key, bytes */

    /* To a node. */
    MESSAGE_CLIMB,  /* key; a subtree's data -> the whole step's, in parts */
    MESSAGE_PIECE,  /* data that comes before that of the link's next MESSAGE_CLIMB */
    MESSAGE_SPREAD, /* context, [node to pass it on to]; a collective's result -> [node missed] */

    MESSAGE_TYPES
};

/* Rank, pid, program, enum dialect, enum rank_state, and whether it waits in the collective;
 * in the answer to MESSAGE_STATUS, whether others wait for it. */
#define SURVEY_RANK "(uiayyyb)"
/* Key, value, whether it is text, the owner's job and rank. */
#define NAME_LIST "a(ayaybayu)"
/* argv, env, count, wdir, hosts, hostfile, path, the parent's working directory. */
#define SPAWN_APP "(aayaayuayayayayay)"
#define SPAWN_REQUEST "(ua" SPAWN_APP "aaybb)"
/* [node, slots], [SPAWN_APP], oversubscribe. */
#define SLOTS_REQUEST "(a(ayu)a" SPAWN_APP "b)"

enum fate {
    FATE_ALIVE,       /* also: it has initialised again after FATE_VANISHED */
    FATE_VANISHED,    /* its program ended without finalizing, but its task lives */
    FATE_NEVER_BEGAN, /* this and those below: the task has ended */
    FATE_UNFINALIZED,
    FATE_IN_FENCE, /* likewise, while it waited in a collective */
    FATE_FINALIZED,
    FATE_UNKNOWN, /* its node's daemon is lost; never sent */
};

enum rank_state {
    RANK_STARTING,
    RANK_RUNNING,
    RANK_IN_FENCE,
    RANK_FINALIZED,
    RANK_EXITED
};

enum milestone {
    MILESTONE_LAUNCHED, /* the daemon has joined; never sent */
    MILESTONE_READY,    /* it has the map and all its tasks */
    MILESTONE_FIRST_INIT,
    MILESTONE_LAST_INIT,
    MILESTONE_FENCE_IN, /* all the node's members have entered */
    MILESTONE_FENCE_OUT,
};

enum {
    MILESTONE_MOST_FENCES = 16
};

enum lateness {
    LATE_PATIENCE, /* the setting: only say who is missing */
    LATE_OWN,      /* the caller's time-out: its call fails */
    LATE_TIMEOUT,  /* the setting: end the step */
};

enum {
    MESSAGE_HEADER_SIZE = 24,
    MESSAGE_MOST_ARGS = 128 * 1024 * 1024,
    MESSAGE_MOST_DATA = 1024 * 1024 * 1024,
};

struct message {
    enum message_type type;
    enum status status;
    uint32_t call;      /* pairs a reply with its call; 0 if none is wanted */
    uint64_t remaining; /* in a reply: bytes of data that later replies to the call will bring */
    GVariant *args;
    GBytes *data;
};

/* Writes the header for arguments and data of these lengths. */
void message_header(const struct message *message, size_t args_length, size_t data_length,
                    unsigned char header[MESSAGE_HEADER_SIZE]);

/* Returns the length of the message at `bytes`, 0 if it is incomplete, or -1 if it is malformed.
 * On success it sets everything but args; `raw_args` and the data are new references. */
ssize_t message_parse(const char *bytes, size_t length, struct message *message, GBytes **raw_args);

/* Reads the arguments of a message of this type, or of its reply. Any bytes give a value of the
 * right type, with zeros and empty strings for what is missing. */
GVariant *message_args(enum message_type type, bool reply, GBytes *raw_args);

/* Conveniences for building and reading arguments. */
GVariant *variant_strings(char *const *strings); /* NULL is none */
GVariant *variant_numbers(const uint32_t *numbers, size_t count);
GVariant *variant_key(GBytes *key);
GVariant *variant_names(const struct name *names, size_t count);
void variant_read_names(GVariant *list, struct name *names); /* they point into a received list */
struct map *variant_map(GVariant *args, size_t index);       /* NULL if that member is no map */

#endif
