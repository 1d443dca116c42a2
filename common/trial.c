#include "common/trial.h"

#include "common/words.h"

#include <string.h>

static char *complaint_in(const char *errors)
{
    const char *own = strstr(errors, "wireup: "), *task = strstr(errors, "wireup doctor: ");
    const char *first = task && (!own || task < own) ? task : own;
    const char *line = first ? strchr(first, ':') + 2 : errors + strspn(errors, "\n");

    return *line ? g_strndup(line, strcspn(line, "\n")) : g_strdup("it failed, or took too long");
}

trial_t trial_run(const char *const *start, const char *const *rest)
{
    g_auto(GStrv) command = words_join(start, rest);
    g_auto(GStrv) words = words_join((const char *[]){"timeout", "--kill-after=10", "120", nullptr},
                                     (const char *const *)command);
    g_autoptr(GError) error = nullptr;
    g_autofree char *errors = nullptr;
    trial_t trial = {};
    int status;

    if (!g_spawn_sync(nullptr, words, nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr, &trial.output,
                      &errors, &status, &error))
        return (trial_t){false, g_strdup(""), g_strdup(error->message)};
    trial.succeeded = status == 0;
    trial.complaint = complaint_in(errors);
    return trial;
}

void trial_clear(trial_t *trial)
{
    g_free(trial->output);
    g_free(trial->complaint);
}
