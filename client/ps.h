/* wireup ps: ps.c finds the steps and asks them, and ps_view.c prints their answers. */
#ifndef WIREUP_PS_H
#define WIREUP_PS_H

#include <glib.h>

/* `steps` holds the arguments of replies to MESSAGE_STATUS. Free the result with g_free(). */
char *ps_table(const GPtrArray *steps);
char *ps_json(const GPtrArray *steps);

#endif
