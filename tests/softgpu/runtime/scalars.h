// Operations on one lane's values that C has no operator for. PTX's manual defines each.
#pragma once
#include "device.h"

// Registers hold bits. Both 16-bit floats are computed with in 32 bits.
#define REINTERPRET(From, To, value) ((union { From from; To to; }){value}.to)
static inline f32 f16_from_bits(u16 bits) { return REINTERPRET(u16, f16, bits); }
static inline f32 bf16_from_bits(u16 bits) { return REINTERPRET(u32, f32, (u32)bits << 16); }
static inline f32 f32_from_bits(u32 bits) { return REINTERPRET(u32, f32, bits); }
static inline f64 f64_from_bits(u64 bits) { return REINTERPRET(u64, f64, bits); }
static inline u16 f16_to_bits(f16 x) { return REINTERPRET(f16, u16, x); }
static inline u32 f32_to_bits(f32 x) { return REINTERPRET(f32, u32, x); }
static inline u64 f64_to_bits(f64 x) { return REINTERPRET(f64, u64, x); }

static inline u16 bf16_to_bits(f64 x) {
    if (x != x)
        return 0x7fff;
    f32 single = x;
    u32 bits = f32_to_bits(single);
    if ((bits & 0xffff) == 0x8000 && single != x)  // rounding to 32 bits made a false tie
        bits += __builtin_fabs(x) > __builtin_fabsf(single) ? 1 : -1;
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static inline f32 flush_subnormal(f32 x) {
    return __builtin_fabsf(x) < 0x1p-126f ? __builtin_copysignf(0, x) : x;
}

// A number beats NaN, and -0 is less than +0.
#define DEFINE_EXTREMES(T)                                                      \
    static inline T T##_min(T a, T b) {                                         \
        T of_equals = T##_from_bits(T##_to_bits(a) | T##_to_bits(b));           \
        return a == b ? of_equals : (a < b) | (b != b) ? a : b;                 \
    }                                                                           \
    static inline T T##_max(T a, T b) {                                         \
        T of_equals = T##_from_bits(T##_to_bits(a) & T##_to_bits(b));           \
        return a == b ? of_equals : (a > b) | (b != b) ? a : b;                 \
    }
DEFINE_EXTREMES(f32)
DEFINE_EXTREMES(f64)

// A whole number as an integer of so many bits, or the nearest that there is.
static inline s64 to_signed(f64 x, int bits) {
    u64 limit = 1ul << (bits - 1);
    return x >= (f64)limit ? limit - 1 : x <= -(f64)limit ? -limit : (u64)(s64)x;
}

static inline u64 to_unsigned(f64 x, int bits) {
    return x <= 0 ? 0 : x >= 2.0 * (1ul << (bits - 1)) ? ~0ul >> (64 - bits) : (u64)x;
}

static inline u64 low_bits(u32 count) { return count >= 64 ? ~0ul : (1ul << count) - 1; }

// prmt: each nibble of `selectors` picks a byte of a and b, or that byte's sign.
static inline u32 permute_bytes(u32 a, u32 b, u32 selectors) {
    u64 bytes = a | (u64)b << 32;
    u32 result = 0;
    for (int place = 0; place < 4; place++) {
        u32 selector = selectors >> 4 * place & 15;
        s8 byte = bytes >> 8 * (selector & 7);
        result |= (u32)(u8)(selector & 8 ? byte >> 7 : byte) << 8 * place;
    }
    return result;
}

// lop3: any function of three bits, given by its truth table.
static inline u32 apply_truth_table(u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
    for (int row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

// bfe
static inline u64 extract_field(u64 a, u8 start, u8 length, u32 bits, int is_signed) {
    if (length == 0)
        return 0;
    u32 end = start + length < bits ? start + length : bits;
    u64 sign = is_signed && a >> (end - 1) & 1 ? ~0ul : 0;
    if (start >= bits)
        return sign;
    u64 mask = low_bits(end - start);
    return (a >> start & mask) | (sign & ~mask);
}

// bfi
static inline u64 insert_field(u64 field, u64 into, u8 start, u8 length, u32 bits) {
    if (start >= bits)
        return into;
    u64 mask = low_bits(length) << start;
    return (into & ~mask) | (field << start & mask);
}

// brev
static inline u64 reverse_bits(u64 a, int bits) {
    u64 result = 0;
    for (int bit = 0; bit < bits; bit++)
        result |= (a >> bit & 1) << (bits - 1 - bit);
    return result;
}

// The host's rounding mode, by the numbers of x86's fenv.h.
enum { ROUND_rn = 0, ROUND_rm = 0x400, ROUND_rp = 0x800, ROUND_rz = 0xc00 };
int fesetround(int mode);
