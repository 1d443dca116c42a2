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

static char *pack_group(const char *digits, char *out)
{
    uint32_t bits = 0;

    for (int i = 0; i < DIGITS; i++)
        bits = bits << 4 | ((digits[i] & 0xf) + 9 * (digits[i] >> 6));
    for (int i = BYTES - 1; i >= 0; i--)
        *out++ = (char)(HIGH | bits >> 7 * i);
    return out;
}

static size_t count_digits(const char *text, char ten)
{
    size_t count = 0;

    while (((unsigned)(text[count] - '0') < 10) + ((unsigned)(text[count] - ten) < 6))
        count++;
    return count;
}

char *squeeze(const char *value, char *room)
{
    char *out = room;

    while (*value) {
        size_t lower = count_digits(value, 'a'), upper = count_digits(value, 'A');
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

/* Returns the digits in its first bytes. They are worked out side by side, since gets are many. */
static uint64_t unpack_group(const unsigned char *group, unsigned ten)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t bits = 0;

    for (int i = 0; i < BYTES; i++)
        bits |= (uint64_t)(group[i] & ~HIGH) << (25 - 7 * i);
    bits = (bits | bits << 16) & UINT64_C(0x0000ffff0000ffff);
    bits = (bits | bits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits << 4) & 0xf * ones;
    return htobe64(bits + '0' * ones + ((bits + 6 * ones) >> 4 & ones) * (ten - '0' - 10));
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
