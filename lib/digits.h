/* Numbers as digits, for the loops that write every sample. Each returns where its digits end. */
#ifndef LIB_DIGITS_H
#define LIB_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* The room that either needs. They may write past their digits within it. */
#define DIGITS_ROOM 24

#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight characters, the first in the top byte. */
static inline void put_characters(char *at, uint64_t characters)
{
    characters = htobe64(characters);
    memcpy(at, &characters, sizeof(characters));
}

/* A digit in each byte, by splitting a number below 10^8 into halves three times. */
static inline uint64_t spread_decimal(uint64_t value)
{
    uint64_t fours = value / 10000 << 32 | value % 10000;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds << 16 | (fours - 100 * hundreds);
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

    return tens << 8 | (twos - 10 * tens);
}

static inline char *put_leading_decimals(char *at, uint64_t value)
{
    uint64_t digits = spread_decimal(value);
    int zeros = __builtin_clzll(digits | 1) / 8;

    put_characters(at, (digits + EVERY_BYTE('0')) << 8 * zeros);
    return at + 8 - zeros;
}

static inline char *put_eight_decimals(char *at, uint64_t value)
{
    put_characters(at, spread_decimal(value) + EVERY_BYTE('0'));
    return at + 8;
}

static inline char *put_decimal(char *at, uint64_t value)
{
    const uint64_t eight = 100000000;

    if (value < eight)
        return put_leading_decimals(at, value);
    if (value < eight * eight)
        at = put_leading_decimals(at, value / eight);
    else
        at = put_eight_decimals(put_leading_decimals(at, value / (eight * eight)),
                                value / eight % eight);
    return put_eight_decimals(at, value % eight);
}

static inline uint64_t hex_characters(uint32_t value)
{
    uint64_t digits = value;

    digits = (digits << 16 | digits) & UINT64_C(0x0000ffff0000ffff);
    digits = (digits << 8 | digits) & UINT64_C(0x00ff00ff00ff00ff);
    digits = (digits << 4 | digits) & EVERY_BYTE(0x0f);

    uint64_t letters = (digits + EVERY_BYTE(6)) >> 4 & EVERY_BYTE(1);
    return digits + EVERY_BYTE('0') + letters * ('a' - '0' - 10);
}

/* "0x1f": lower case and unpadded. */
static inline char *put_hex(char *at, uint64_t value)
{
    int zeros = __builtin_clzll(value | 1) / 4;

    value <<= 4 * zeros;
    at[0] = '0';
    at[1] = 'x';
    put_characters(at + 2, hex_characters((uint32_t)(value >> 32)));
    put_characters(at + 10, hex_characters((uint32_t)value));
    return at + 18 - zeros;
}

#endif
