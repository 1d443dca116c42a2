#include "common/select.h"

#include <glib.h>
#include <string.h>

static void explain_unknown(const char *what, const struct choice *const *choices,
                            const char *forced, struct error *err)
{
    GString *names = g_string_new(nullptr);

    for (; *choices; choices++)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*choices)->name);
    errorf(err, "there is no %s named '%s'; choose from %s", what, forced, names->str);
    g_string_free(names, TRUE);
}

const struct choice *select_choice(const char *what, const struct choice *const *choices,
                                   const char *forced, const void *context, struct error *err)
{
    const struct choice *best = nullptr;
    struct error last = {""};
    int highest = CHOICE_UNUSABLE;
    bool force = forced && *forced;

    for (const struct choice *const *at = choices; *at; at++) {
        struct error why = {"it does not apply here"};

        if (force && strcmp((*at)->name, forced) != 0)
            continue;
        int priority = (*at)->priority(context, &why);
        if (priority == CHOICE_BROKEN) {
            errorf(err, "%s", why.text);
            return nullptr;
        }
        if (force && priority < 0) {
            errorf(err, "cannot use the %s '%s': %s", what, forced, why.text);
            return nullptr;
        }
        last = why;
        if (priority > highest) {
            highest = priority;
            best = *at;
        }
    }
    if (!best && force)
        explain_unknown(what, choices, forced, err);
    else if (!best)
        errorf(err, "no %s applies here: %s", what, last.text);
    return best;
}
