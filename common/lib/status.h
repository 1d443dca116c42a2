/* How every part of libwireup fails: it returns a status, and leaves the reason for
 * wireup_error(). */
#ifndef WIREUP_LIB_STATUS_H
#define WIREUP_LIB_STATUS_H

#include "common/base/error.h"
#include "common/wireup.h"

/* This thread's reason. */
struct error *last_error(void);

/* Sets the reason, whose old text may be among the arguments, and has the value `status`. */
#define FAIL(status, ...) (errorf(last_error(), __VA_ARGS__), (status))

/* The failure for a NULL where `what` should be. */
#define MISSING(what) FAIL(WIREUP_ERR_INVALID, "%s is NULL", what)

#endif
