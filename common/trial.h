/* A command that wireup doctor tries. */
#ifndef WIREUP_TRIAL_H
#define WIREUP_TRIAL_H

#include <glib.h>

typedef struct {
    bool succeeded;
    char *output;
    char *complaint; /* one line that says why it failed, wireup's own if there is one */
} trial_t;

/* Runs a command under a time limit. Its words are `start` and then `rest`, which may be NULL. */
trial_t trial_run(const char *const *start, const char *const *rest);
void trial_clear(trial_t *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial_t, trial_clear)

#endif
