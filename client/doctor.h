/* The parts of wireup doctor. Each check ends in one finding. */
#ifndef WIREUP_DOCTOR_H
#define WIREUP_DOCTOR_H

#include <glib.h>
#include <stdbool.h>

void doctor_pass(const char *format, ...) G_GNUC_PRINTF(1, 2);
void doctor_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void doctor_fault(const char *remedy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* From now on findings are printed for doctor_merge(), as those of `node`. */
void doctor_speak_for(const char *node);

/* Reports what nodes have printed, each finding once. Returns how many nodes there were. */
unsigned doctor_merge(const char *output);

unsigned doctor_fault_count(void);

typedef struct {
    bool succeeded;
    char *output;
    char *complaint; /* one line that says why it failed, wireup's own if there is one */
} outcome_t;

/* Runs a command under a time limit. Its words are `start` and then `rest`, which may be NULL. */
outcome_t doctor_run(const char *const *start, const char *const *rest);
void outcome_clear(outcome_t *outcome);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(outcome_t, outcome_clear)

/* Has `launcher` start `size` tasks, which swap keys over each protocol in turn. */
void doctor_exchanges(const char *const *launcher, unsigned size, const char *remedy);

/* The side of one of those tasks. Returns its exit status. */
int doctor_exchange_task(void);

void doctor_program(const char *program);

/* The path of the running wireup command. */
const char *doctor_self(void);

#endif
