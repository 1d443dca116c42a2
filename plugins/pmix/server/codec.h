/* The plain types of PMIx's wire format, as libpmix packs them from version 4 on. Clients of one
 * version talk to servers of another, so it does not change.
 *
 * Whatever one call of libpmix's packer writes starts with a count. Integers are in groups of seven
 * bits, and a signed one has its sign in the lowest bit. */
#ifndef WIREUP_PMIX_CODEC_H
#define WIREUP_PMIX_CODEC_H

#include <glib.h>
#include <pmix_common.h>

void pack_unsigned(GByteArray *out, uint64_t number);
void pack_signed(GByteArray *out, int64_t number);
void pack_string(GByteArray *out, const char *text);
GByteArray *pack_one(GByteArray *out); /* writes a count of one, and returns `out` */

/* After a read that fails, every read gives 0 or NULL. What is read points into the bytes. */
struct reader {
    char *at, *end;
    bool broken;
    /* Returns the length of a packed value whose type is not plain, or 0. It may borrow the byte
     * before it. NULL if such a value is to break the reader. */
    size_t (*measure)(char *value, size_t most);
};

uint64_t unpack_unsigned(struct reader *in);
int64_t unpack_signed(struct reader *in);
uint8_t unpack_byte(struct reader *in);
char *unpack_bytes(struct reader *in, uint64_t length);
char *unpack_string(struct reader *in);
struct reader *unpack_one(struct reader *in); /* reads a count of one, and returns `in` */
/* Gives a flag, a number or a string as such, and any other value as PMIX_POINTER. */
void unpack_value(struct reader *in, pmix_value_t *value);

/* An array is its length and then, unless that is 0, a count and the elements. */
size_t unpack_length(struct reader *in);
/* These return an array for g_free(). */
pmix_proc_t *unpack_procs(struct reader *in, size_t *count);
pmix_info_t *unpack_infos(struct reader *in, size_t *count);

#endif
