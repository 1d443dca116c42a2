#include "mapping/hostfile.h"

#include "mapping/hostlist.h"
#include "mapping/lines.h"

#include <string.h>

struct reading {
    struct allocation *hosts;
    size_t mentions;
};

/* What a line says about its hosts. */
struct entry {
    bool counted;
    uint32_t slots;
    uint32_t max_slots;
    const char *user;
};

static int parse_count(const char *text, uint32_t lowest, uint32_t *count, struct error *err)
{
    uint64_t value = 0;

    if (!g_ascii_string_to_unsigned(text, 10, lowest, MAP_MAX_RANKS, &value, nullptr))
        return errorf(err, "'%.80s' is not a number of slots from %u to %u", text, lowest,
                      MAP_MAX_RANKS);
    *count = value;
    return 0;
}

static int set_slots(struct entry *entry, const char *text, struct error *err)
{
    if (entry->counted)
        return errorf(err, "the number of slots is given twice");
    entry->counted = true;
    return parse_count(text, 0, &entry->slots, err);
}

static int parse_setting(struct entry *entry, const char *word, struct error *err)
{
    const char *equals = strchr(word, '=');

    if (!equals)
        return errorf(
            err, "unexpected '%.80s'; write one host on a line, as HOST slots=N or HOST:N", word);
    g_autofree char *key = g_strdelimit(g_ascii_strdown(word, equals - word), "-", '_');

    if (g_strv_contains((const char *[]){"slots", "cpu", "count", nullptr}, key))
        return set_slots(entry, equals + 1, err);
    if (g_strv_contains((const char *[]){"max_slots", "slots_max", nullptr}, key))
        return parse_count(equals + 1, 1, &entry->max_slots, err);
    if (g_strv_contains((const char *[]){"user", "username", nullptr}, key)) {
        entry->user = equals + 1;
        return 0;
    }
    /* Hydra's choice of interface does not bear on where ranks go. */
    if (strcmp(key, "ifhn") == 0)
        return 0;
    if (strcmp(key, "binding") == 0)
        return errorf(err, "binding= is not supported in a hostfile; use --bind-to or a rankfile");
    return errorf(err, "unknown setting '%.80s'; use slots=, max_slots= or user=", key);
}

static bool is_user_name(const char *user)
{
    return *user && *user != '-' &&
           !user[strspn(user, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@")];
}

static int add_host(struct allocation *hosts, const char *name, const struct entry *entry,
                    struct error *err)
{
    uint32_t known = allocation_size(hosts);
    uint32_t slots = entry->counted ? entry->slots : MAX(entry->max_slots, 1);
    struct allocation_host *host = allocation_add(hosts, name, slots, err);

    if (!host)
        return -1;
    host->counted = entry->counted || entry->max_slots || host->index < known;
    if (entry->max_slots)
        host->max_slots = entry->max_slots;
    if (host->max_slots && host->slots > host->max_slots)
        return errorf(err, "%s has %u slots, but max_slots=%u", name, host->slots, host->max_slots);
    if (entry->user && host->user && strcmp(entry->user, host->user) != 0)
        return errorf(err, "%s already has the user %s", name, host->user);
    if (!host->user)
        host->user = g_strdup(entry->user);
    return 0;
}

/* Takes "[USER@]HOSTS[:N]". */
static int add_item(struct reading *reading, char *item, struct entry entry, struct error *err)
{
    char *at = strrchr(item, '@');
    char *pattern = at ? at + 1 : item;
    char *colon = strrchr(pattern, ':');

    if (at) {
        *at = '\0';
        entry.user = item;
    }
    if (entry.user && !is_user_name(entry.user))
        return errorf(err, "'%.80s' is not a user name", entry.user);
    if (g_ascii_strncasecmp(pattern, "+e", 2) == 0)
        return errorf(err, "+e is not supported; name the hosts, or number them as +n0, +n1");
    if (colon && !g_hostname_is_ip_address(pattern)) {
        *colon = '\0';
        if (strcmp(colon + 1, "*") != 0 && set_slots(&entry, colon + 1, err) < 0)
            return -1;
    }
    g_autoptr(GPtrArray) names = hostlist_expand(pattern, err);

    if (!names)
        return -1;
    if (!names->len)
        return errorf(err, "a host name is missing");
    reading->mentions += names->len;
    if (reading->mentions > MAP_MAX_RANKS)
        return errorf(err, "hosts are named more than %u times", MAP_MAX_RANKS);
    for (guint i = 0; i < names->len; i++)
        if (add_host(reading->hosts, names->pdata[i], &entry, err) < 0)
            return -1;
    return 0;
}

static int add_items(struct reading *reading, char *list, struct entry entry, struct error *err)
{
    bool bracketed = false;

    for (char *item = list, *at = list;; at++) {
        bool last = !*at;

        bracketed = *at == '[' || (bracketed && *at != ']');
        if (!last && (bracketed || (*at != ',' && !g_ascii_isspace(*at))))
            continue;
        *at = '\0';
        if (*item && add_item(reading, item, entry, err) < 0)
            return -1;
        if (last)
            return 0;
        item = at + 1;
    }
}

static int add_line(void *reading, char **words, unsigned, struct error *err)
{
    struct entry entry = {};

    for (char **word = words + 1; *word; word++)
        if (parse_setting(&entry, *word, err) < 0)
            return -1;
    return add_items(reading, words[0], entry, err);
}

static struct allocation *finish(struct reading *reading, int status, const char *name,
                                 struct error *err)
{
    if (status == 0 && allocation_size(reading->hosts))
        return reading->hosts;
    if (status == 0)
        errorf(err, "%s names no hosts", name);
    allocation_destroy(reading->hosts);
    return nullptr;
}

struct allocation *hostfile_parse_list(const char *list, struct error *err)
{
    struct reading reading = {allocation_create(), 0};
    g_autofree char *copy = g_strdup(list);

    return finish(&reading, add_items(&reading, copy, (struct entry){}, err), "the host list", err);
}

struct allocation *hostfile_parse(const char *name, const char *text, struct error *err)
{
    struct reading reading = {allocation_create(), 0};

    return finish(&reading, lines_parse(name, text, add_line, &reading, err), name, err);
}

struct allocation *hostfile_read(const char *path, struct error *err)
{
    g_autofree char *text = lines_load(path, err);

    return text ? hostfile_parse(path, text, err) : nullptr;
}

char *hostfile_write(const struct allocation *hosts)
{
    GString *text = g_string_new(nullptr);

    for (uint32_t index = 0; index < allocation_size(hosts);) {
        const struct allocation_host *host = allocation_host(hosts, index);
        g_autofree char *list = allocation_fold_alike(hosts, &index);

        g_string_append_printf(text, "%s slots=%u", list, host->slots);
        if (host->max_slots)
            g_string_append_printf(text, " max_slots=%u", host->max_slots);
        if (host->user)
            g_string_append_printf(text, " user=%s", host->user);
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}
