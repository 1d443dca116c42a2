/* Strings under string keys, in shared memory. One process writes; any number map the same
 * descriptor and read with no lock, and with no system call unless the file has grown.
 *
 * A handle is for one thread at a time. Strings that it returns last until its next use. */
#ifndef WIREUP_STORE_H
#define WIREUP_STORE_H

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

struct store;

struct store_entry {
    const char *key, *value;
    uint32_t stamp; /* the writer's own note on the entry; 0 for a reader */
};

struct store *store_create(struct error *err);
/* Opens a store for reading. It takes over `fd`, also if it fails. */
struct store *store_open(int fd, struct error *err);
void store_destroy(struct store *store);
/* Returns the descriptor for readers, which the store keeps, or -1. */
int store_share(struct store *store);

/* Adds or replaces an entry. The space of a replaced value is not used again. */
int store_put(struct store *store, const struct store_entry *entry, struct error *err);
bool store_get(struct store *store, const char *key, struct store_entry *entry);
/* Steps through the entries in no fixed order; start with *position at 0. If the writer adds keys
 * meanwhile, the walk may miss or repeat entries. */
bool store_next(struct store *store, uint64_t *position, struct store_entry *entry);

/* For many puts at once. Some dozens at a time are quicker than one by one. */
struct store_offer {
    struct store_entry entry;
    size_t key_size, value_size; /* with their NULs */
    uint64_t sum;                /* the store's own */
};

typedef bool store_rule(const struct store_entry *entry, const struct store_entry *old);

/* As store_put(), but an old entry stays unless `replaces` is NULL or says otherwise. */
int store_offer(struct store *store, struct store_offer *offers, size_t count, store_rule *replaces,
                struct error *err);

#endif
