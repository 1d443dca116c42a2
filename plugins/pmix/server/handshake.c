#include "plugins/pmix/server/handshake.h"

#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

/* After the frame: the security method's name, the credential's length and bytes, a zero for "plain
 * client", the namespace, the rank, and what the client's libpmix supports. */
GBytes *handshake_vet(const char *bytes, size_t length, const char *job, uint32_t *rank,
                      size_t *rank_offset)
{
    const struct {
        uint32_t length;
        uid_t uid;
        gid_t gid;
    } credential = {htonl(sizeof(uid_t) + sizeof(gid_t)), geteuid(), getegid()};
    size_t job_size = strlen(job) + 1, at = sizeof(struct frame);
    struct frame frame;
    uint32_t skipped;

    at += length > at ? strnlen(bytes + at, length - at) + 1 : 0;
    if (at + sizeof skipped > length)
        return nullptr;
    memcpy(&skipped, bytes + at, sizeof skipped);
    at += sizeof skipped + ntohl(skipped);
    if (at + 1 + job_size + sizeof *rank >= length || bytes[at] ||
        memcmp(bytes + at + 1, job, job_size) != 0)
        return nullptr;
    memcpy(rank, bytes + at + 1 + job_size, sizeof *rank);
    *rank = ntohl(*rank);

    GByteArray *vetted = g_byte_array_new();
    memcpy(&frame, bytes, sizeof frame);
    frame.length = sizeof "native" + sizeof credential + length - at;
    g_byte_array_append(vetted, (const guint8 *)&frame, sizeof frame);
    g_byte_array_append(vetted, (const guint8 *)"native", sizeof "native");
    g_byte_array_append(vetted, (const guint8 *)&credential, sizeof credential);
    *rank_offset = vetted->len + 1 + job_size;
    g_byte_array_append(vetted, (const guint8 *)bytes + at, length - at);
    return g_byte_array_free_to_bytes(vetted);
}
