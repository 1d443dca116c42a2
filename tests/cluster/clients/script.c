#include "script.h"

#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BAD_SCRIPT = 99,
    WORD_SIZE = 4096
};

int rank, size = 1, nhints;
struct hint hints[MAX_HINTS];
static volatile sig_atomic_t caught;

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    printf("%d: ", rank);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
    va_end(args);
}

int number(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end)
        errx(BAD_SCRIPT, "'%s' is not a number", text);
    return (int)value;
}

int expand_ranks(const char *set, int *ranks)
{
    int count = 0;
    char *end;
    do {
        long first = strtol(set, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        while (first <= last && count < MAX_RANKS)
            ranks[count++] = (int)first++;
        set = end + 1;
    } while (*end == '+');
    return count;
}

int split_words(char *text, char **words)
{
    int count = 0;
    while (text && count < MAX_WORDS - 1)
        words[count++] = strsep(&text, " ");
    words[count] = nullptr;
    return count;
}

int write_file(const char *path, const char *text)
{
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    FILE *file = fopen(draft, "w");
    if (!file)
        return -1;
    fputs(text, file);
    return fclose(file) || rename(draft, path) ? -1 : 0;
}

int store_get(const struct store *store, char **arg)
{
    char value[VALUE_SIZE];
    int rc = store->fetch(arg[0], arg[1], value);
    if (rc == 0)
        say("%s=%s", arg[0], value);
    return rc;
}

/* A key and a value that differ for every owner and round, as network addresses do. */
static void make_card(char key[static 32], char *value, int bytes, int owner, int round)
{
    unsigned seed = (unsigned)owner * 65599 + (unsigned)round;
    snprintf(key, 32, "card-%d-%d", round, owner);
    for (int i = 0; i < bytes; i++)
        value[i] = "0123456789abcdef"[rand_r(&seed) % 16];
    value[bytes] = '\0';
}

int store_exchange(const struct store *store, char **arg)
{
    char key[32], card[VALUE_SIZE], seen[VALUE_SIZE], owner[16];
    int rounds = number(arg[0]), bytes = number(arg[1]) % VALUE_SIZE;
    for (int round = 0; round < rounds; round++) {
        make_card(key, card, bytes, rank, round);
        if (store->put((char *[]){key, card}) || store->fence(nullptr))
            return -1;
        for (int peer = 0; peer < size; peer++) {
            make_card(key, card, bytes, peer, round);
            snprintf(owner, sizeof owner, "%d", peer);
            if (store->fetch(key, owner, seen) || strcmp(card, seen) != 0) {
                warnx("%s is missing or wrong", key);
                return -1;
            }
        }
    }
    if (rank == 0)
        say("exchanged among %d", size);
    return 0;
}

static void nap(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static int do_say(char **arg)
{
    say("%s", arg[0]);
    return 0;
}

static int do_size(char **)
{
    say("size=%d", size);
    return 0;
}

static int do_env(char **arg)
{
    const char *value = getenv(arg[0]);
    say("%s=%s", arg[0], value ? value : "(unset)");
    return 0;
}

static int do_sleep(char **arg)
{
    nap((long)(strtod(arg[0], nullptr) * 1000));
    return 0;
}

static int do_exit(char **arg)
{
    _exit(number(arg[0]));
}

static int do_kill(char **arg)
{
    return raise(number(arg[0]));
}

static int do_touch(char **arg)
{
    return write_file(arg[0], "");
}

static int do_wait(char **arg)
{
    while (access(arg[0], F_OK) != 0)
        nap(20);
    return 0;
}

static void note_signal(int signal)
{
    caught = signal;
}

static int do_trap(char **arg)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    return sigaction(number(arg[0]), &action, nullptr);
}

static int do_pause(char **)
{
    while (!caught)
        nap(20);
    say("caught signal %d", (int)caught);
    caught = 0;
    return 0;
}

static int do_hint(char **arg)
{
    if (nhints == MAX_HINTS)
        return -1;
    hints[nhints++] = (struct hint){strdup(arg[0]), strdup(arg[1])};
    return 0;
}

static const struct verb common_verbs[] = {
    {"say", 1, do_say},   {"size", 0, do_size},   {"env", 1, do_env},     {"sleep", 1, do_sleep},
    {"exit", 1, do_exit}, {"kill", 1, do_kill},   {"touch", 1, do_touch}, {"wait", 1, do_wait},
    {"trap", 1, do_trap}, {"pause", 0, do_pause}, {"hint", 2, do_hint},   {},
};

static const struct verb *find_verb(const struct verb *verbs, const char *name)
{
    while (verbs->name && strcmp(verbs->name, name) != 0)
        verbs++;
    return verbs->name ? verbs : nullptr;
}

/* Returns the word without its "RANKS:", or NULL if it is for other ranks. */
static const char *select_word(const char *word)
{
    int ranks[MAX_RANKS];
    size_t length = strspn(word, "^0123456789+-");
    bool others = word[0] == '^', listed = false;
    if (word[length] != ':')
        return word;
    for (int i = expand_ranks(word + others, ranks); i-- > 0;)
        listed |= ranks[i] == rank;
    return listed != others ? word + length + 1 : nullptr;
}

/* %r is this rank, %n the next one, and %% a percent sign. */
static void substitute(const char *word, char out[static WORD_SIZE])
{
    int length = 0;
    for (; *word && length < WORD_SIZE - 16; word++) {
        if (word[0] != '%' || !word[1])
            out[length++] = *word;
        else if (*++word == '%')
            out[length++] = '%';
        else
            length += snprintf(out + length, 16, "%d", *word == 'r' ? rank : (rank + 1) % size);
    }
    out[length] = '\0';
}

/* "@FILE" stands for the first line of FILE, once that exists. */
static char *resolve(char *arg, char buffer[static WORD_SIZE])
{
    if (arg[0] != '@')
        return arg;
    char *path = arg + 1;
    do_wait(&path);
    FILE *file = fopen(path, "r");
    if (!file || !fgets(buffer, WORD_SIZE, file))
        errx(BAD_SCRIPT, "cannot read %s", path);
    fclose(file);
    return strsep(&buffer, "\n");
}

static void perform(const char *word)
{
    char text[WORD_SIZE], files[MAX_ARGS][WORD_SIZE], *arg[MAX_ARGS], *rest = text;
    bool may_fail = strncmp(word, "try-", 4) == 0;
    substitute(may_fail ? word + 4 : word, text);
    const char *name = strsep(&rest, "=");
    const struct verb *own = find_verb(client_verbs, name);
    const struct verb *verb = own ? own : find_verb(common_verbs, name);
    if (!verb)
        errx(BAD_SCRIPT, "there is no verb '%s'", name);
    for (int i = 0; i < verb->nargs; i++) {
        if (!rest)
            errx(BAD_SCRIPT, "%s takes %d arguments", name, verb->nargs);
        arg[i] = resolve(i + 1 < verb->nargs ? strsep(&rest, ",") : rest, files[i]);
    }
    int rc = verb->run(arg);
    while (own && nhints > 0) {
        free(hints[--nhints].key);
        free(hints[nhints].value);
    }
    if (rc == 0)
        return;
    warnx("rank %d: %s failed with %d", rank, word, rc);
    if (!may_fail)
        _exit(1);
    say("%s failed", name);
}

/* The words between "loop=N" and "end" are performed N times. */
int main(int argc, char **argv)
{
    const char *id = getenv("SLURM_PROCID"), *tasks = getenv("SLURM_STEP_NUM_TASKS");
    int body = 0, rounds = 0;
    rank = id ? number(id) : 0;
    size = tasks ? number(tasks) : 1;
    for (int i = 1; i < argc; i++) {
        const char *word = select_word(argv[i]);
        if (!word)
            continue;
        if (strncmp(word, "loop=", 5) == 0) {
            rounds = number(word + 5);
            body = i;
        } else if (strcmp(word, "end") != 0) {
            perform(word);
        } else if (--rounds > 0) {
            i = body;
        }
    }
    return 0;
}
