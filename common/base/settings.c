#include "common/base/settings.h"

#include "common/base/policy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_SECONDS = 100000000,
    MOST_FANOUT = 512,
    LONGEST_PATH = 1024
};

static const char *const dialect_names[] = {"pmi1", "pmi2", "pmix", nullptr};
static const char *const report_names[] = {"bindings", "timing", nullptr};

static bool among(const char *value, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(value, *words) == 0)
            return true;
    return false;
}

/* Reads at most nine digits, and returns what follows them or NULL if there are none. */
static const char *scan_number(const char *text, unsigned *number)
{
    size_t digits = strspn(text, "0123456789");

    *number = (unsigned)strtoul(text, nullptr, 10);
    return digits > 0 && digits < 10 ? text + digits : nullptr;
}

static bool number_within(const char *value, unsigned low, unsigned high)
{
    unsigned number;
    const char *rest = scan_number(value, &number);

    return rest && !*rest && number >= low && number <= high;
}

const char *dialect_name(enum dialect dialect)
{
    return dialect_names[ffs((int)dialect) - 1];
}

bool setting_is_on(const char *value)
{
    return among(value, (const char *[]){"1", "yes", "true", "on", nullptr});
}

bool setting_survives(const char *on_failure)
{
    return strcasecmp(on_failure, "notify") == 0;
}

unsigned setting_number(const char *value)
{
    return (unsigned)strtoul(value, nullptr, 10);
}

/* Returns a bit for each of `names` in a list, or 0 if it has any other word. */
static unsigned read_list(const char *value, const char *const *names)
{
    unsigned listed = 0;

    for (value += strspn(value, ", "); *value; value += strspn(value, ", ")) {
        size_t length = strcspn(value, ", ");
        unsigned found = 0;

        for (unsigned i = 0; names[i]; i++)
            if (length == strlen(names[i]) && !strncasecmp(value, names[i], length))
                found = 1U << i;
        if (!found)
            return 0;
        listed |= found;
        value += length;
    }
    return listed;
}

unsigned setting_dialects(const char *value)
{
    return read_list(value, dialect_names);
}

unsigned setting_reports(const char *value)
{
    return setting_is_on(value) ? REPORT_BINDINGS : read_list(value, report_names);
}

bool setting_ports(const char *value, unsigned *low, unsigned *high)
{
    const char *rest = scan_number(value, low);

    rest = rest && *rest == '-' ? scan_number(rest + 1, high) : nullptr;
    return rest && !*rest && *low > 0 && *low <= *high && *high <= 65535;
}

static int check_switch(const char *value, struct error *err)
{
    if (setting_is_on(value) || among(value, (const char *[]){"0", "no", "false", "off", nullptr}))
        return 0;
    return errorf(err, "use yes or no");
}

static int check_protocols(const char *value, struct error *err)
{
    return setting_dialects(value) ? 0 : errorf(err, "list some of pmi1, pmi2 and pmix");
}

static int check_on_failure(const char *value, struct error *err)
{
    if (among(value, (const char *[]){"abort", "notify", nullptr}))
        return 0;
    return errorf(err, "use abort or notify");
}

static int check_seconds(const char *value, struct error *err)
{
    if (number_within(value, 0, MOST_SECONDS))
        return 0;
    return errorf(err, "give a whole number of seconds, or 0 for never");
}

static int check_fanout(const char *value, struct error *err)
{
    if (number_within(value, 1, MOST_FANOUT))
        return 0;
    return errorf(err, "give a number from 1 to %d", MOST_FANOUT);
}

static int check_ports(const char *value, struct error *err)
{
    unsigned low, high;

    if (!*value || setting_ports(value, &low, &high))
        return 0;
    return errorf(err, "give a range of ports, such as 60001-63000");
}

static int check_path(const char *value, struct error *err)
{
    if (strlen(value) < LONGEST_PATH)
        return 0;
    return errorf(err, "a path must be shorter than %d characters", LONGEST_PATH);
}

static int check_directory(const char *value, struct error *err)
{
    if (*value && *value != '/')
        return errorf(err, "give a path that starts with /");
    return check_path(value, err);
}

static int check_map_by(const char *value, struct error *err)
{
    return check_path(value, err) < 0 ? -1 : policy_check_map_by(value, err);
}

static int check_bind_to(const char *value, struct error *err)
{
    return check_path(value, err) < 0 ? -1 : policy_check_bind_to(value, err);
}

static int check_report(const char *value, struct error *err)
{
    if (setting_reports(value) || check_switch(value, nullptr) == 0)
        return 0;
    return errorf(err, "use bindings, timing, both with a comma, or no");
}

const struct setting setting_table[SETTING_COUNT] = {
    [SETTING_MAP_BY] = {"map-by", "MAP_BY", "POLICY", "", check_map_by,
                        "deal a node's ranks to core, l3cache, numa, package, gpu, ppr:N:OBJECT "
                        "and the like; add :pe=N for N cores each"},
    [SETTING_BIND_TO] = {"bind-to", "BIND_TO", "POLICY", "", check_bind_to,
                         "bind each rank to its hwthread, core, l3cache, numa or package, or none"},
    [SETTING_RANKFILE] = {"rankfile", "RANKFILE", "FILE", "", check_path,
                          "bind each rank as an Open MPI rankfile says"},
    [SETTING_REPORT] = {"report", "REPORT", "[LIST]", "no", check_report,
                        "show each rank's CPUs (bindings), or where the start went (timing)"},
    [SETTING_PROTOCOLS] = {"protocols", "PROTOCOLS", "LIST", "pmi1,pmi2,pmix", check_protocols,
                           "offer only some of pmi1, pmi2 and pmix"},
    [SETTING_ON_FAILURE] = {"on-failure", "ON_FAILURE", "abort|notify", "abort", check_on_failure,
                            "when a rank fails, end the step or tell the other ranks"},
    [SETTING_TIMEOUT] = {"timeout", "TIMEOUT", "SECONDS", "0", check_seconds,
                         "end the step when a fence has waited this long"},
    [SETTING_PATIENCE] = {"patience", "PATIENCE", "SECONDS", "60", check_seconds,
                          "name the missing ranks when the first fence has waited this long"},
    [SETTING_OVERSUBSCRIBE] = {"oversubscribe", "OVERSUBSCRIBE", nullptr, "no", check_switch,
                               "spawn even when no task slot is free"},
    [SETTING_SERVER] = {"server", "SERVER", "FILE", "", check_path,
                        "meet other jobs through the 'wireup serve' that wrote FILE"},
    [SETTING_PORTS] = {"ports", "PORTS", "LOW-HIGH", "", check_ports,
                       "listen only on these TCP ports"},
    [SETTING_TMPDIR] = {"tmpdir", "TMPDIR", "DIRECTORY", "", check_directory,
                        "keep a step's files here on each node"},
    [SETTING_FANOUT] = {"fanout", "FANOUT", "N", "16", check_fanout,
                        "give each node at most N children in the tree that carries fences"},
    [SETTING_VERBOSE] = {"verbose", "VERBOSE", nullptr, "no", check_switch,
                         "say what the daemons do"},
};

bool setting_needs_value(enum setting_id id)
{
    return setting_table[id].argument && *setting_table[id].argument != '[';
}

bool setting_is_placement(enum setting_id id)
{
    return id == SETTING_MAP_BY || id == SETTING_BIND_TO || id == SETTING_RANKFILE;
}

bool settings_have_placement(const struct settings *settings)
{
    for (int id = 0; id < SETTING_COUNT; id++)
        if (setting_is_placement(id) && settings->values[id] && *settings->values[id])
            return true;
    return false;
}

void settings_drop_placement(struct settings *settings)
{
    for (int id = 0; id < SETTING_COUNT; id++)
        if (setting_is_placement(id))
            settings->values[id] = setting_table[id].fallback;
}

int settings_set(struct settings *settings, enum setting_id id, const char *value,
                 struct error *err)
{
    const struct setting *setting = &setting_table[id];
    struct error advice;

    if (!value && setting_needs_value(id))
        return errorf(err, "%s needs a value: %s", setting->name, setting->argument);
    value = value ? value : "yes";
    if (setting->check(value, &advice) < 0)
        return errorf(err, "%s cannot be '%.100s': %s", setting->name, value, advice.text);
    settings->values[id] = value;
    return 0;
}

int settings_assign(struct settings *settings, const char *word, struct error *err)
{
    size_t length = strcspn(word, "=");
    struct error names = {""};

    for (int id = 0; id < SETTING_COUNT; id++) {
        const char *name = setting_table[id].name;

        if (length == strlen(name) && strncasecmp(word, name, length) == 0)
            return settings_set(settings, id, word[length] ? word + length + 1 : nullptr, err);
        errorf(&names, "%s%s%s", names.text, id ? ", " : "", name);
    }
    return errorf(err, "there is no setting '%.*s'; there are %s", (int)length, word, names.text);
}

int settings_resolve(struct settings *resolved, const struct settings *options,
                     const struct settings *site, struct error *err)
{
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        char variable[64];

        snprintf(variable, sizeof variable, SETTING_PREFIX "%s", setting->variable);
        const char *value = getenv(variable);
        if (options->values[id])
            resolved->values[id] = options->values[id];
        else if (!value || !*value)
            resolved->values[id] = site->values[id] ? site->values[id] : setting->fallback;
        else if (settings_set(resolved, id, value, err) < 0)
            return errorf(err, "%s: %s", variable, err->text);
    }
    return 0;
}
