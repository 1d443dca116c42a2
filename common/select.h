/* Alternatives are tables of functions that start with a struct choice. This picks among them. */
#ifndef WIREUP_SELECT_H
#define WIREUP_SELECT_H

#include "common/base/error.h"

enum {
    CHOICE_UNUSABLE = -1, /* it does not apply here; err may say why */
    CHOICE_BROKEN = -2,   /* it applies, but what it found is wrong; err says how */
};

struct choice {
    const char *name;
    /* Returns a priority from 0 up, CHOICE_UNUSABLE or CHOICE_BROKEN. */
    int (*priority)(const void *context, struct error *err);
};

/* Returns the usable member of the NULL-terminated `choices` with the highest priority, the
 * earliest among equals, or the one named `forced` unless that is NULL or empty. Returns NULL if
 * there is none or a candidate is broken. `what` names the kind of thing in messages. */
const struct choice *select_choice(const char *what, const struct choice *const *choices,
                                   const char *forced, const void *context, struct error *err);

#endif
