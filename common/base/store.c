/* The file is a header, then records and hash tables in the order they were made. A record's text
 * never changes, and a slot is set only once its record is complete, so a reader sees a whole entry
 * or none. A table that has been outgrown gives its pages back, and reads as empty from then on: a
 * reader that meets an empty slot checks that its table is still the current one.
 *
 * Until there is a reader it is no file but private memory, whose pages cost half as much. */
#include "common/base/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr uint64_t MAGIC = 0x3453564b50555257;
constexpr size_t UNIT = sizeof(uint64_t); /* records and tables start at a multiple of this */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
constexpr uint64_t FILE_MAX = (uint64_t)UNIT << 32;

enum {
    FIRST_SIZE = 256 * 1024,
    READY_STEP = 64 * 1024,
    FIRST_ORDER = 8,
    ORDER_BITS = 8,
};

struct header {
    uint64_t magic;
    _Atomic uint64_t size;  /* of the file */
    _Atomic uint64_t table; /* its offset, then ORDER_BITS bits for log2 of its number of slots */
};

struct record {
    uint32_t stamp;
    char text[]; /* key, NUL, value, NUL */
};

struct store {
    int fd; /* -1 while it is private */
    union {
        char *bytes;
        struct header *header;
    };
    uint64_t mapped;
    uint64_t used, ready, count; /* all 0 in a reader */
};

static uint64_t slot_count(uint64_t table)
{
    return UINT64_C(1) << (table & ((1U << ORDER_BITS) - 1));
}

/* A slot has a key's hash in its upper half, so that a search reads no other key's record, and the
 * record's offset in units in its lower half. 0 is an empty one. */
static _Atomic uint64_t *slots(const struct store *store, uint64_t table)
{
    return (_Atomic uint64_t *)(store->bytes + (table >> ORDER_BITS));
}

static struct record *record_at(const struct store *store, uint64_t slot)
{
    return (struct record *)(store->bytes + (slot & UINT32_MAX) * UNIT);
}

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

/* By words, of which the last overlaps the one before. */
static inline uint64_t hash(const char *key, size_t size)
{
    uint64_t sum = size, word = 0;

    for (size_t at = 0; at + sizeof word < size; at += sizeof word) {
        memcpy(&word, key + at, sizeof word);
        sum = mix(sum, word);
    }
    if (size >= sizeof word)
        memcpy(&word, key + size - sizeof word, sizeof word);
    else
        memcpy(&word, key, size);
    return mix(mix(sum, word), 0) >> 32;
}

static bool map_up_to(struct store *store, uint64_t size)
{
    void *moved;

    if (size <= store->mapped)
        return true;
    moved = mremap(store->bytes, store->mapped, size, MREMAP_MAYMOVE);
    if (moved == MAP_FAILED)
        return false;
    store->bytes = moved;
    store->mapped = size;
    return true;
}

/* Makes all that the writer has published so far addressable. */
static bool catch_up(struct store *store)
{
    return map_up_to(store, store->header->size);
}

static int resize(int fd, uint64_t size)
{
    struct rlimit limit;

    /* Past the limit, ftruncate() would raise SIGXFSZ. */
    if (size > FILE_MAX ||
        (fd >= 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)) {
        errno = EFBIG;
        return -1;
    }
    return fd < 0 ? 0 : ftruncate(fd, (off_t)size);
}

/* Pages are several times cheaper by the dozen than by a fault each. */
static void make_ready(struct store *store)
{
    uint64_t end = (store->used + READY_STEP - 1) / READY_STEP * READY_STEP;

    if (end <= store->ready)
        return;
    if (store->ready)
        madvise(store->bytes + store->ready, end - store->ready, MADV_POPULATE_WRITE);
    store->ready = end;
}

/* Returns the offset of new bytes, all zero, or 0. `length` must be a multiple of UNIT. */
static uint64_t allocate(struct store *store, uint64_t length, struct error *err)
{
    uint64_t offset = store->used, size = store->mapped;
    uint64_t end = offset + length;

    if (end > size) {
        while (end > size)
            size *= 2;
        if (resize(store->fd, size) < 0 || !map_up_to(store, size)) {
            errorf(err, "the key-value store cannot grow to %llu KiB: %s",
                   (unsigned long long)size / 1024, strerror(errno));
            return 0;
        }
        store->header->size = size;
    }
    store->used = end;
    make_ready(store);
    return offset;
}

static struct store *map_file(int fd, uint64_t size, int protection, struct error *err)
{
    struct store *store = calloc(1, sizeof *store);
    void *bytes = store ? mmap(nullptr, size, protection,
                               fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0)
                        : MAP_FAILED;

    if (bytes == MAP_FAILED) {
        errorf(err, "cannot map the key-value store: %s", strerror(errno));
        free(store);
        if (fd >= 0)
            close(fd);
        return nullptr;
    }
    store->fd = fd;
    store->bytes = bytes;
    store->mapped = size;
    return store;
}

struct store *store_create(struct error *err)
{
    struct store *store = map_file(-1, FIRST_SIZE, PROT_READ | PROT_WRITE, err);

    if (!store)
        return nullptr;
    store->used = sizeof(struct header);
    store->header->magic = MAGIC;
    store->header->size = FIRST_SIZE;
    store->header->table = allocate(store, UNIT << FIRST_ORDER, err) << ORDER_BITS | FIRST_ORDER;
    return store;
}

struct store *store_open(int fd, struct error *err)
{
    struct stat status;
    struct store *store =
        map_file(fd, fstat(fd, &status) == 0 ? status.st_size : 0, PROT_READ, err);

    if (store && store->header->magic != MAGIC) {
        errorf(err, "the key-value store has a format that this version cannot read");
        store_destroy(store);
        return nullptr;
    }
    return store;
}

void store_destroy(struct store *store)
{
    if (!store)
        return;
    munmap(store->bytes, store->mapped);
    if (store->fd >= 0)
        close(store->fd);
    free(store);
}

int store_share(struct store *store)
{
    if (store->fd >= 0)
        return store->fd;
    int fd = memfd_create("wireup-store", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    bool sized =
        resize(fd, store->mapped) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) == 0;
    void *bytes = sized ? mmap(nullptr, store->mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                        : MAP_FAILED;
    if (bytes == MAP_FAILED) {
        close(fd);
        return -1;
    }
    memcpy(bytes, store->bytes, store->used);
    munmap(store->bytes, store->mapped);
    store->bytes = bytes;
    return store->fd = fd;
}

/* Returns the content of the slot that has `key`, else 0. *index is that slot, or the empty one
 * where the search ended. */
static inline uint64_t probe(struct store *store, uint64_t table, const char *key, uint64_t sum,
                             uint64_t *index)
{
    uint64_t mask = slot_count(table) - 1;

    for (*index = sum & mask;; *index = (*index + 1) & mask) {
        uint64_t slot = slots(store, table)[*index];

        if (!slot)
            return 0;
        if (slot >> 32 == sum && catch_up(store) && strcmp(record_at(store, slot)->text, key) == 0)
            return slot;
    }
}

static void read_entry(const struct store *store, uint64_t slot, struct store_entry *entry)
{
    const struct record *record = record_at(store, slot);

    entry->key = record->text;
    entry->value = record->text + strlen(record->text) + 1;
    entry->stamp = store->used ? record->stamp : 0;
}

bool store_get(struct store *store, const char *key, struct store_entry *entry)
{
    uint64_t table, index, slot;

    do {
        table = store->header->table;
        slot = catch_up(store) ? probe(store, table, key, hash(key, strlen(key) + 1), &index) : 0;
    } while (!slot && table != store->header->table);
    if (slot)
        read_entry(store, slot, entry);
    return slot != 0;
}

bool store_next(struct store *store, uint64_t *position, struct store_entry *entry)
{
    uint64_t table = store->header->table;

    while (*position < slot_count(table) && catch_up(store)) {
        uint64_t slot = slots(store, table)[(*position)++];

        if (slot && catch_up(store)) {
            read_entry(store, slot, entry);
            return true;
        }
    }
    return false;
}

/* Whole pages only: a partial one is cleared byte by byte, which a reader could see halfway. */
static void release_table(const struct store *store, uint64_t table)
{
    uint64_t page = sysconf(_SC_PAGESIZE), offset = table >> ORDER_BITS;
    uint64_t first = (offset + page - 1) / page * page;
    uint64_t end = (offset + slot_count(table) * UNIT) / page * page;

    if (end > first)
        madvise(store->bytes + first, end - first, store->fd < 0 ? MADV_DONTNEED : MADV_REMOVE);
}

static int grow_table(struct store *store, struct error *err)
{
    uint64_t old = store->header->table, count = slot_count(old);
    uint64_t offset = allocate(store, 2 * count * UNIT, err);
    uint64_t table = offset << ORDER_BITS | ((old & ((1U << ORDER_BITS) - 1)) + 1);

    if (!offset)
        return -1;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t slot = slots(store, old)[i];
        uint64_t mask = 2 * count - 1, index = slot >> 32 & mask;

        if (!slot)
            continue;
        while (slots(store, table)[index])
            index = (index + 1) & mask;
        atomic_store_explicit(&slots(store, table)[index], slot, memory_order_relaxed);
    }
    store->header->table = table;
    release_table(store, old);
    return 0;
}

static uint64_t record_size(const struct store_offer *offer)
{
    return (sizeof(struct record) + offer->key_size + offer->value_size + UNIT - 1) / UNIT * UNIT;
}

/* Returns whether the offer is to have a record of its own, in place of the one in `slot`. */
static bool displaces(struct store *store, const struct store_entry *entry, uint64_t slot,
                      store_rule *replaces)
{
    struct store_entry old;

    read_entry(store, slot, &old);
    if (replaces && !replaces(entry, &old))
        return false;
    if (strcmp(old.value, entry->value) != 0)
        return true;
    record_at(store, slot)->stamp = entry->stamp;
    return false;
}

int store_offer(struct store *store, struct store_offer *offers, size_t count, store_rule *replaces,
                struct error *err)
{
    uint64_t most = 0, index;

    while (store->count + count > slot_count(store->header->table) / 4 * 3)
        if (grow_table(store, err) < 0)
            return -1;
    uint64_t table = store->header->table;
    for (struct store_offer *offer = offers; offer < offers + count; offer++) {
        offer->sum = hash(offer->entry.key, offer->key_size);
        __builtin_prefetch((void *)&slots(store, table)[offer->sum & (slot_count(table) - 1)], 1);
        most += record_size(offer);
    }
    uint64_t offset = allocate(store, most, err);
    if (!offset)
        return -1;
    for (const struct store_offer *offer = offers; offer < offers + count; offer++) {
        const struct store_entry *entry = &offer->entry;
        uint64_t slot = probe(store, table, entry->key, offer->sum, &index);

        if (slot && !displaces(store, entry, slot, replaces))
            continue;
        struct record *record = record_at(store, offset / UNIT);
        record->stamp = entry->stamp;
        memcpy(mempcpy(record->text, entry->key, offer->key_size), entry->value, offer->value_size);
        atomic_store_explicit(&slots(store, table)[index], offer->sum << 32 | offset / UNIT,
                              memory_order_release);
        store->count += !slot;
        offset += record_size(offer);
    }
    store->used = offset;
    return 0;
}

int store_put(struct store *store, const struct store_entry *entry, struct error *err)
{
    struct store_offer offer = {*entry, strlen(entry->key) + 1, strlen(entry->value) + 1, 0};

    return store_offer(store, &offer, 1, nullptr, err);
}
