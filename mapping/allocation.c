#include "mapping/allocation.h"

#include "mapping/hostlist.h"

#include <string.h>

struct allocation {
    GPtrArray *hosts;
    GHashTable *by_name;
    GHashTable *by_label; /* hosts that have a domain, by the part before it; NULL if ambiguous */
};

static guint name_hash(gconstpointer name)
{
    guint hash = 0;

    for (const char *at = name; *at; at++)
        hash = hash * 131 + (guchar)g_ascii_tolower(*at);
    return hash;
}

static gboolean name_equal(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

static void host_destroy(void *data)
{
    struct allocation_host *host = data;

    g_free(host->name);
    g_free(host->user);
    g_free(host);
}

struct allocation *allocation_create(void)
{
    struct allocation *allocation = g_new(struct allocation, 1);

    allocation->hosts = g_ptr_array_new_with_free_func(host_destroy);
    allocation->by_name = g_hash_table_new(name_hash, name_equal);
    allocation->by_label = g_hash_table_new_full(name_hash, name_equal, g_free, nullptr);
    return allocation;
}

void allocation_destroy(struct allocation *allocation)
{
    if (!allocation)
        return;
    g_hash_table_unref(allocation->by_name);
    g_hash_table_unref(allocation->by_label);
    g_ptr_array_unref(allocation->hosts);
    g_free(allocation);
}

/* The name without its domain, or NULL if it has none. */
static char *first_label(const char *name)
{
    const char *dot = strchr(name, '.');

    return dot && !g_hostname_is_ip_address(name) ? g_strndup(name, dot - name) : nullptr;
}

static bool is_relative(const char *name, uint64_t *index)
{
    return g_ascii_strncasecmp(name, "+n", 2) == 0 &&
           g_ascii_string_to_unsigned(name + 2, 10, 0, UINT32_MAX, index, nullptr);
}

bool allocation_is_host_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");
    uint64_t index = 0;
    const char *zone = strchr(name, '%'); /* of an IPv6 address, where GLib allows any text */

    if (name[length])
        return is_relative(name, &index) ||
               (g_hostname_is_ip_address(name) && (!zone || allocation_is_host_name(zone + 1)));
    return length && length <= HOSTLIST_MAX_NAME && *name != '-' && *name != '.';
}

static struct allocation_host *add_host(struct allocation *allocation, const char *name)
{
    struct allocation_host *host = g_new(struct allocation_host, 1);
    char *label = first_label(name);

    *host = (struct allocation_host){
        .name = g_strdup(name), .index = allocation->hosts->len, .counted = true};
    g_ptr_array_add(allocation->hosts, host);
    g_hash_table_insert(allocation->by_name, host->name, host);
    if (label)
        g_hash_table_insert(allocation->by_label, label,
                            g_hash_table_contains(allocation->by_label, label) ? nullptr : host);
    return host;
}

struct allocation_host *allocation_add(struct allocation *allocation, const char *name,
                                       uint32_t slots, struct error *err)
{
    struct allocation_host *host = g_hash_table_lookup(allocation->by_name, name);

    if (!host && !allocation_is_host_name(name)) {
        errorf(err, "'%.80s' is not a host name", name);
        return nullptr;
    }
    if (!host && allocation->hosts->len == HOSTLIST_MAX_HOSTS) {
        errorf(err, "there are more than %u hosts", HOSTLIST_MAX_HOSTS);
        return nullptr;
    }
    if (slots > MAP_MAX_RANKS - (host ? host->slots : 0)) {
        errorf(err, "%s has more than %u slots", name, MAP_MAX_RANKS);
        return nullptr;
    }
    if (!host)
        host = add_host(allocation, name);
    host->slots += slots;
    return host;
}

int allocation_assign(struct allocation *nodes, struct map *map, const char *name, uint32_t app,
                      uint32_t count, struct error *err)
{
    if (count > MAP_MAX_RANKS - map_size(map))
        return errorf(err, "there are more than %u ranks", MAP_MAX_RANKS);
    const struct allocation_host *host = allocation_add(nodes, name, count, err);

    if (!host)
        return -1;
    if (host->index == map_node_count(map))
        map_add_node(map, name);
    map_append(map, host->index, app, count);
    return 0;
}

uint32_t allocation_size(const struct allocation *allocation)
{
    return allocation->hosts->len;
}

struct allocation_host *allocation_host(const struct allocation *allocation, uint32_t index)
{
    return allocation->hosts->pdata[index];
}

uint64_t allocation_slots(const struct allocation *allocation)
{
    uint64_t slots = 0;

    for (uint32_t i = 0; i < allocation_size(allocation); i++)
        slots += allocation_host(allocation, i)->slots;
    return slots;
}

static char *fold(const struct allocation *allocation, uint32_t first, uint32_t end)
{
    g_autofree const char **names = g_new(const char *, end - first);

    for (uint32_t i = first; i < end; i++)
        names[i - first] = allocation_host(allocation, i)->name;
    return hostlist_fold(names, end - first);
}

char *allocation_names(const struct allocation *allocation)
{
    return fold(allocation, 0, allocation_size(allocation));
}

/* In a hostfile, a range of IPv6 addresses would read as HOST:SLOTS. */
static bool are_alike(const struct allocation_host *a, const struct allocation_host *b)
{
    return a->slots == b->slots && a->max_slots == b->max_slots &&
           g_strcmp0(a->user, b->user) == 0 && !strchr(b->name, ':');
}

char *allocation_fold_alike(const struct allocation *allocation, uint32_t *index)
{
    uint32_t first = (*index)++;

    while (*index < allocation_size(allocation) &&
           are_alike(allocation_host(allocation, first), allocation_host(allocation, *index)))
        ++*index;
    return fold(allocation, first, *index);
}

static struct allocation_host *find_named(const struct allocation *allocation, const char *name)
{
    struct allocation_host *host = g_hash_table_lookup(allocation->by_name, name);

    if (host)
        return host;
    g_autofree char *label = first_label(name);

    return label ? g_hash_table_lookup(allocation->by_name, label)
                 : g_hash_table_lookup(allocation->by_label, name);
}

struct allocation_host *allocation_find(const struct allocation *allocation, const char *name,
                                        struct error *err)
{
    struct allocation_host *host = find_named(allocation, name);
    uint64_t index = 0;

    if (!host && is_relative(name, &index) && index < allocation_size(allocation))
        host = allocation_host(allocation, index);
    if (!host && (name_equal(name, "localhost") || name_equal(name, "127.0.0.1")))
        host = find_named(allocation, g_get_host_name());
    if (!host && err) {
        g_autofree char *names = allocation_names(allocation);

        errorf(err, "%.80s is not in the allocation, which has %.200s", name, names);
    }
    return host;
}

void allocation_claim(struct allocation *allocation, const struct map *map)
{
    for (uint32_t node = 0; node < map_node_count(map); node++) {
        struct allocation_host *host =
            allocation_find(allocation, map_node_name(map, node), nullptr);

        if (host)
            host->used += map_node_size(map, node);
    }
}
