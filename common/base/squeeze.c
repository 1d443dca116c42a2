/* A run is LOWER or UPPER, then groups of seven digits in four bytes that have their high bit set,
 * then ESCAPE. Outside a run, ESCAPE stands before a byte that is one of those three. */
#include "common/base/squeeze.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum {
    LOWER = 1,
    UPPER,
    ESCAPE
};

enum {
    DIGITS = 7,
    BYTES = 4,
    HIGH = 0x80
};

constexpr uint64_t ONES = 0x0101010101010101;

/* In both directions, a group's digits are worked on side by side. */
static char *pack_group(const char *digits, char *out)
{
    uint64_t bits;

    memcpy(&bits, digits, sizeof bits); /* the byte after them is at least the NUL */
    bits = be64toh(bits) >> 8;
    bits = (bits & 0xf * ONES) + 9 * (bits >> 6 & ONES);
    bits = (bits | bits >> 4) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits >> 8) & UINT64_C(0x0000ffff0000ffff);
    bits = (bits | bits >> 16) & UINT32_MAX;
    bits = (bits & 0x3fff) | (bits & 0xfffc000) << 2;
    uint32_t group =
        htobe32((bits & 0x7f007f) | (bits & 0x3f803f80) << 1 | (uint32_t)(HIGH * ONES));
    return mempcpy(out, &group, BYTES);
}

char *squeeze(const char *value, char *room)
{
    char *out = room;

    while (*value) {
        size_t lower = strspn(value, "0123456789abcdef"), upper = strspn(value, "0123456789ABCDEF");
        size_t groups = (lower > upper ? lower : upper) / DIGITS;

        if (!groups) {
            if ((unsigned char)*value <= ESCAPE)
                *out++ = ESCAPE;
            *out++ = *value++;
            continue;
        }
        *out++ = lower > upper ? LOWER : UPPER;
        for (; groups--; value += DIGITS)
            out = pack_group(value, out);
        *out++ = ESCAPE;
    }
    *out = '\0';
    return room;
}

/* Returns the digits in its first bytes. */
static uint64_t unpack_group(const unsigned char *group, unsigned ten)
{
    uint32_t packed;

    memcpy(&packed, group, BYTES);
    uint64_t bits = be32toh(packed);
    bits = (bits & 0x7f007f) | (bits >> 1 & 0x3f803f80);
    bits = ((bits & 0x3fff) | (bits >> 2 & 0xfffc000)) << 4;
    bits = (bits | bits << 16) & UINT64_C(0x0000ffff0000ffff);
    bits = (bits | bits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits << 4) & 0xf * ONES;
    return htobe64(bits + '0' * ONES + ((bits + 6 * ONES) >> 4 & ONES) * (ten - '0' - 10));
}

static inline size_t emit(char *value, size_t size, size_t length, const char *text, size_t count)
{
    if (length + count < size)
        memcpy(value + length, text, count);
    else if (length < size)
        memcpy(value + length, text, size - length);
    return length + count;
}

size_t unsqueeze(const char *squeezed, char *value, size_t size)
{
    const unsigned char *at = (const unsigned char *)squeezed;
    size_t length = 0;

    while (*at) {
        if (*at != LOWER && *at != UPPER) {
            at += *at == ESCAPE && at[1];
            size_t count = strcspn((const char *)at + 1, "\1\2\3") + 1;
            length = emit(value, size, length, (const char *)at, count);
            at += count;
            continue;
        }
        unsigned ten = *at++ == LOWER ? 'a' : 'A';
        for (; at[0] & HIGH && at[1] && at[2] && at[3]; at += BYTES) {
            uint64_t digits = unpack_group(at, ten);

            length = emit(value, size, length, (const char *)&digits, DIGITS);
        }
        at += *at == ESCAPE;
    }
    if (size)
        value[length < size ? length : size - 1] = '\0';
    return length;
}
