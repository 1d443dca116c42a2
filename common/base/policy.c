#include "common/base/policy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

constexpr int MAX_COUNT = 65536;

/* Where a word may stand. */
enum {
    IN_MAP = 1,
    IN_PPR = 2,
    IN_RANK = 4,
    IN_BIND = 8,
    AFTER_MAP = 16,
    AFTER_BIND = 32,
    IN_HARDWARE = IN_MAP | IN_PPR | IN_BIND,
};

static const struct {
    const char *name;
    enum policy_word word;
    int places;
} words[] = {
    {"none", POLICY_NONE, IN_BIND},
    {"slot", POLICY_SLOT, IN_MAP | IN_RANK},
    {"node", POLICY_NODE, IN_MAP | IN_PPR | IN_RANK},
    {"hwthread", POLICY_HWTHREAD, IN_HARDWARE},
    {"core", POLICY_CORE, IN_HARDWARE},
    {"l1cache", POLICY_L1CACHE, IN_HARDWARE},
    {"l2cache", POLICY_L2CACHE, IN_HARDWARE},
    {"l3cache", POLICY_L3CACHE, IN_HARDWARE},
    {"numa", POLICY_NUMA, IN_HARDWARE},
    {"package", POLICY_PACKAGE, IN_HARDWARE},
    {"socket", POLICY_PACKAGE, IN_HARDWARE},
    {"gpu", POLICY_GPU, IN_MAP | IN_PPR},
    {"nic", POLICY_NIC, IN_MAP | IN_PPR},
    {"ppr", POLICY_PPR, IN_MAP},
    {"rankfile", POLICY_RANKFILE, IN_MAP},
    {"fill", POLICY_FILL, IN_RANK},
    {"pe", POLICY_PE, AFTER_MAP},
    {"span", POLICY_SPAN, IN_RANK | AFTER_MAP},
    {"oversubscribe", POLICY_OVERSUBSCRIBE, AFTER_MAP},
    {"nooversubscribe", POLICY_NOOVERSUBSCRIBE, AFTER_MAP},
    {"hwtcpus", POLICY_HWTCPUS, AFTER_MAP},
    {"corecpus", POLICY_CORECPUS, AFTER_MAP},
    {"file", POLICY_FILE, AFTER_MAP},
    {"overload-allowed", POLICY_OVERLOAD, AFTER_BIND},
    {"no-overload", POLICY_NO_OVERLOAD, AFTER_BIND},
    {"if-supported", POLICY_IF_SUPPORTED, AFTER_BIND},
};

constexpr size_t WORD_COUNT = sizeof words / sizeof *words;

const char *policy_name(enum policy_word word)
{
    for (size_t i = 0; i < WORD_COUNT; i++)
        if (words[i].word == word)
            return words[i].name;
    return "default";
}

bool policy_needs_devices(const struct policy *policy)
{
    return policy->map_by == POLICY_GPU || policy->map_by == POLICY_NIC;
}

/* Reads the word at *cursor and moves past it. */
static int scan_word(const char **cursor, int place, enum policy_word *word, struct error *err)
{
    size_t length = strcspn(*cursor, ":,=");
    char choices[256] = "";
    int matches = 0;

    for (size_t i = 0; i < WORD_COUNT; i++) {
        size_t used = strlen(choices);

        if (!(words[i].places & place))
            continue;
        snprintf(choices + used, sizeof choices - used, "%s%s", used ? ", " : "", words[i].name);
        if (length && strncasecmp(words[i].name, *cursor, length) == 0) {
            *word = words[i].word;
            matches++;
        }
    }
    if (matches != 1)
        return errorf(err, "'%.*s' is %s; use one of %s", length < 40 ? (int)length : 40, *cursor,
                      matches ? "ambiguous" : "not known here", choices);
    *cursor += length;
    return 0;
}

/* Reads `lead` and a count. */
static bool scan_count(const char **cursor, char lead, uint32_t *count)
{
    const char *digits = *cursor + 1;
    char *end = nullptr;

    if (**cursor != lead || *digits < '0' || *digits > '9')
        return false;
    unsigned long value = strtoul(digits, &end, 10);

    *count = (uint32_t)value;
    *cursor = end;
    return value >= 1 && value <= MAX_COUNT;
}

static int apply_qualifier(struct policy *policy, enum policy_word word, const char **cursor,
                           struct error *err)
{
    switch (word) {
    case POLICY_PE:
        if (!scan_count(cursor, '=', &policy->pe))
            return errorf(err, "write pe=N, with N from 1 to %d", MAX_COUNT);
        break;
    case POLICY_FILE:
        if (policy->map_by != POLICY_RANKFILE || **cursor != '=' || !(*cursor)[1])
            return errorf(err, "write rankfile:file=PATH");
        policy->rankfile = *cursor + 1;
        *cursor += strlen(*cursor);
        break;
    case POLICY_SPAN:
        policy->span = true;
        break;
    case POLICY_OVERSUBSCRIBE:
    case POLICY_NOOVERSUBSCRIBE:
        policy->oversubscribe = word == POLICY_OVERSUBSCRIBE;
        break;
    case POLICY_OVERLOAD:
    case POLICY_NO_OVERLOAD:
        policy->overload = word == POLICY_OVERLOAD;
        break;
    case POLICY_IF_SUPPORTED:
        policy->if_supported = true;
        break;
    default:
        policy->cpus = word;
    }
    return 0;
}

static int scan_qualifiers(struct policy *policy, const char *at, int place, struct error *err)
{
    while (*at) {
        enum policy_word word = POLICY_DEFAULT;

        if (*at != ':' && *at != ',')
            return errorf(err, "unexpected '%.40s'", at);
        at++;
        if (scan_word(&at, place, &word, err) < 0 || apply_qualifier(policy, word, &at, err) < 0)
            return -1;
    }
    return 0;
}

static int parse_map_by(struct policy *policy, const char *at, struct error *err)
{
    if (*at != ':' && scan_word(&at, IN_MAP, &policy->map_by, err) < 0)
        return -1;
    if (policy->map_by == POLICY_PPR) {
        if (!scan_count(&at, ':', &policy->ppr) || *at++ != ':')
            return errorf(err, "write ppr:N:OBJECT, with N from 1 to %d", MAX_COUNT);
        if (scan_word(&at, IN_PPR, &policy->map_by, err) < 0)
            return -1;
    }
    return scan_qualifiers(policy, at, AFTER_MAP, err);
}

static int parse_rank_by(struct policy *policy, const char *at, struct error *err)
{
    if (scan_word(&at, IN_RANK, &policy->rank_by, err) < 0)
        return -1;
    return *at ? errorf(err, "unexpected '%.40s'", at) : 0;
}

static int parse_bind_to(struct policy *policy, const char *at, struct error *err)
{
    if (*at != ':' && scan_word(&at, IN_BIND, &policy->bind_to, err) < 0)
        return -1;
    return scan_qualifiers(policy, at, AFTER_BIND, err);
}

int policy_check_map_by(const char *text, struct error *err)
{
    return *text ? parse_map_by(&(struct policy){}, text, err) : 0;
}

int policy_check_bind_to(const char *text, struct error *err)
{
    return *text ? parse_bind_to(&(struct policy){}, text, err) : 0;
}

static int parse_part(struct policy *policy, const char *name, const char *text,
                      int (*parse)(struct policy *, const char *, struct error *),
                      struct error *err)
{
    struct error why;

    if (text && *text && parse(policy, text, &why) < 0)
        return errorf(err, "%s '%.80s': %s", name, text, why.text);
    return 0;
}

static int check_rankfile(struct policy *policy, struct error *err)
{
    if (!policy->rankfile)
        return errorf(err, "map-by rankfile needs its file: write rankfile:file=PATH");
    if ((policy->map_by && policy->map_by != POLICY_RANKFILE) || policy->pe || policy->span ||
        policy->rank_by || policy->bind_to > POLICY_NONE)
        return errorf(err, "a rankfile gives each rank its node and CPUs; "
                           "leave out map-by, rank-by and bind-to");
    policy->map_by = POLICY_RANKFILE;
    return 0;
}

int policy_parse(struct policy *policy, const char *map_by, const char *rank_by,
                 const char *bind_to, const char *rankfile, struct error *err)
{
    *policy = (struct policy){};
    if (parse_part(policy, "map-by", map_by, parse_map_by, err) < 0 ||
        parse_part(policy, "rank-by", rank_by, parse_rank_by, err) < 0 ||
        parse_part(policy, "bind-to", bind_to, parse_bind_to, err) < 0)
        return -1;
    if (rankfile && *rankfile) {
        if (policy->rankfile)
            return errorf(err, "two rankfiles are given, %s and %s", policy->rankfile, rankfile);
        policy->rankfile = rankfile;
    }
    if (policy->rankfile || policy->map_by == POLICY_RANKFILE)
        return check_rankfile(policy, err);
    if (policy->pe && policy->bind_to == POLICY_NONE)
        return errorf(err,
                      "pe=%u gives each rank CPUs of its own, and bind-to none does not; "
                      "leave one out",
                      policy->pe);
    return 0;
}

int policy_parse_step(struct policy *policy, const char *map_by, const char *bind_to,
                      const char *rankfile, struct error *err)
{
    const char *instead = nullptr;

    if (policy_parse(policy, map_by, nullptr, bind_to, rankfile, err) < 0)
        return -1;
    if (policy->map_by == POLICY_NODE)
        instead = policy->ppr ? "--ntasks-per-node" : "--distribution=cyclic";
    else if (policy->span)
        instead = "--ntasks-per-node";
    else if (policy->oversubscribe)
        instead = "--overcommit, and bind to core:overload-allowed or to none";
    if (instead)
        return errorf(err,
                      "map-by '%.80s': under srun, Slurm chooses each rank's node; use srun %s",
                      map_by, instead);
    return 0;
}
