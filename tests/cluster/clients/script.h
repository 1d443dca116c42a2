/* The command language of the test clients; tests/README.md lists its verbs. script.c has main()
 * and the verbs that need no protocol, and each client adds its own. */
#ifndef WIREUP_TESTS_SCRIPT_H
#define WIREUP_TESTS_SCRIPT_H

#include <stddef.h>

enum {
    MAX_ARGS = 3,
    MAX_HINTS = 8,
    MAX_RANKS = 1024,
    MAX_WORDS = 64,
    VALUE_SIZE = 1025
};

struct verb {
    const char *name;
    int nargs;              /* the last argument takes the rest of the word, commas included */
    int (*run)(char **arg); /* returns 0, or else the protocol's error code or -1 */
};

/* Defined by each client, and ended by a verb without a name. */
extern const struct verb client_verbs[];

/* Slurm's until the client's init replaces them with what the protocol says. */
extern int rank, size;

/* Options for the next verb of the client, set by "hint" and cleared after that verb. */
struct hint {
    char *key, *value;
};
extern struct hint hints[MAX_HINTS];
extern int nhints;

/* Prints a line that starts with this rank. */
[[gnu::format(printf, 1, 2)]]
void say(const char *format, ...);

/* Ends the program if the text is not a number. */
int number(const char *text);

/* Expands a set such as "0-2+5" into at most MAX_RANKS ranks, and returns how many. */
int expand_ranks(const char *set, int *ranks);

/* Splits text in place at spaces into fewer than MAX_WORDS words and a NULL; returns how many. */
int split_words(char *text, char **words);

/* Writes a file that readers see whole or not at all. */
int write_file(const char *path, const char *text);

/* The verbs "get" and "exchange", for a client that has a key-value space. `owner` is a rank in
 * decimal, or whatever else the client accepts. */
struct store {
    int (*put)(char **key_and_value);
    int (*fence)(char **unused);
    int (*fetch)(const char *key, const char *owner, char value[VALUE_SIZE]);
};
int store_get(const struct store *store, char **arg);
int store_exchange(const struct store *store, char **arg);

#endif
