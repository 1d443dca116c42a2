/* The reason for a failure, in words for the user. Lower layers fill one in; the layer that
 * decides what happens next prints it. */
#ifndef WIREUP_ERROR_H
#define WIREUP_ERROR_H

struct error {
    char text[512];
};

/* Sets err's text and returns -1, keeping errno. err may be NULL, and its own text may be among
 * the arguments. */
[[gnu::cold, gnu::format(printf, 2, 3)]]
int errorf(struct error *err, const char *format, ...);

#endif
