/* Fences go to the server one at a time, in the order of the calls. A non-blocking one is a
 * blocking one on a thread of its own, since PMI has no other kind. */
#ifndef WIREUP_LIB_FENCE_H
#define WIREUP_LIB_FENCE_H

struct fences *fences_create(void);

/* Waits for the fences that are under way. */
void fences_destroy(struct fences *fences);

#endif
