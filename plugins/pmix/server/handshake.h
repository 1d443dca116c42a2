/* The first message of a PMIx client. */
#ifndef WIREUP_PMIX_HANDSHAKE_H
#define WIREUP_PMIX_HANDSHAKE_H

#include <glib.h>
#include <stdint.h>

/* libpmix's framing. After the handshake its numbers are big-endian. */
struct frame {
    uint32_t index, tag, length;
#if GLIB_SIZEOF_SIZE_T == 8
    uint32_t padding;
#endif
};

/* Returns NULL unless the message, with its frame, is from a rank of `job`. Otherwise returns it
 * with this process's credential in place of the client's, and says where in that the rank is. The
 * kernel has vouched for the client, which in a user namespace does not know its real uid. */
GBytes *handshake_vet(const char *bytes, size_t length, const char *job, uint32_t *rank,
                      size_t *rank_offset);

#endif
