// Matrix instructions, with the layouts of PTX's manual.
//
// A warp holds an 8 by 8 tile of a matrix in one fragment. Four neighbouring lanes share a row of
// it, and each has two neighbouring entries.
#include "scalars.h"

enum { ROWS = 16, MOST_DEPTH = 16, MOST_COLUMNS = 256, TILE = 8 };

static inline int row_of(int lane) { return lane / 4; }
static inline int column_of(int lane, int entry) { return 2 * (lane % 4) + entry; }

// ldmatrix and stmatrix. Eight lanes give the addresses of each tile's rows.

void load_matrices(u32 out[][LANES], int count, int transposed, const u32 addresses[LANES]) {
    for (int matrix = 0; matrix < count; matrix++) {
        u16 tile[TILE][TILE];
        for (int row = 0; row < TILE; row++)
            load(SHARED, addresses[TILE * matrix + row], tile[row], sizeof tile[row]);
        u16(*pairs)[2] = (u16(*)[2])out[matrix];
        for (int lane = 0; lane < LANES; lane++)
            for (int entry = 0; entry < 2; entry++) {
                int row = row_of(lane), column = column_of(lane, entry);
                pairs[lane][entry] = transposed ? tile[column][row] : tile[row][column];
            }
    }
}

void store_matrices(u32 in[][LANES], int count, int transposed, const u32 addresses[LANES]) {
    for (int matrix = 0; matrix < count; matrix++) {
        u16 tile[TILE][TILE];
        u16(*pairs)[2] = (u16(*)[2])in[matrix];
        for (int lane = 0; lane < LANES; lane++)
            for (int entry = 0; entry < 2; entry++) {
                int row = row_of(lane), column = column_of(lane, entry);
                *(transposed ? &tile[column][row] : &tile[row][column]) = pairs[lane][entry];
            }
        for (int row = 0; row < TILE; row++)
            store(SHARED, addresses[TILE * matrix + row], tile[row], sizeof tile[row], 0);
    }
}

// Products of float16.

typedef f32 Left[ROWS][MOST_DEPTH];
typedef f32 Right[MOST_DEPTH][MOST_COLUMNS];
typedef f32 Sums[ROWS][MOST_COLUMNS];

// The model of a tensor core's rounding. Products are exact. They and the old sum are cut off 24
// bits below the leading bit of the largest, and added; the result is cut off to a float32. That is
// what Ampere and Ada do with 8 products at a time. Hopper keeps one more bit, over 16.
static inline void accumulate(f32 *restrict sums, const f32 *restrict left, Right right, int n,
                              const int depth) {
    for (int column = 0; column < n; column++) {
        f32 largest = __builtin_fabsf(sums[column]);
        f32 rounded = sums[column];
#pragma GCC unroll 16
        for (int k = 0; k < depth; k++) {
            f32 product = left[k] * right[k][column];
            largest = __builtin_fabsf(product) > largest ? __builtin_fabsf(product) : largest;
            rounded += product;
        }
        u32 exponent = f32_to_bits(largest) >> 23;
        exponent = exponent < 25 ? 25 : exponent;  // so that both scales are normal numbers
        f32 scale = f32_from_bits((254 + 24 - exponent) << 23);
        f32 unit = f32_from_bits((exponent - 24) << 23);
        s32 units = sums[column] * scale;
#pragma GCC unroll 16
        for (int k = 0; k < depth; k++)
            units += (s32)(left[k] * right[k][column] * scale);
        f32 nearest = units;
        u32 overshoots = __builtin_abs((s32)nearest) > __builtin_abs(units);
        f32 cut = f32_from_bits(f32_to_bits(nearest) - overshoots) * unit;
        sums[column] = rounded - rounded == 0 ? cut : rounded;  // infinities and NaN pass through
    }
}

// Tiles of the left matrix go down, then across.
static void unpack_left(Left left, u32 fragments[][LANES], int depth) {
    for (int tile = 0; tile < depth / 4; tile++)
        for (int lane = 0; lane < LANES; lane++)
            for (int entry = 0; entry < 2; entry++) {
                f32 value = f16_from_bits(fragments[tile][lane] >> 16 * entry);
                left[TILE * (tile % 2) + row_of(lane)][TILE * (tile / 2) + column_of(lane, entry)] = value;
            }
}

// So do those of the sums, each of which takes two registers.
static inline f32 *sum_of(Sums sums, int fragment, int lane) {
    int tile = fragment / 2;
    return &sums[TILE * (tile % 2) + row_of(lane)][TILE * (tile / 2) + column_of(lane, fragment % 2)];
}

static void unpack_sums(Sums sums, f32 fragments[][LANES], int n) {
    for (int fragment = 0; fragment < n / 2; fragment++)
        for (int lane = 0; lane < LANES; lane++)
            *sum_of(sums, fragment, lane) = fragments[fragment][lane];
}

static void pack_sums(f32 fragments[][LANES], Sums sums, int n) {
    for (int fragment = 0; fragment < n / 2; fragment++)
        for (int lane = 0; lane < LANES; lane++)
            fragments[fragment][lane] = *sum_of(sums, fragment, lane);
}

// mma.m16n8k8 and mma.m16n8k16. The right matrix is held transposed.
void mma_f16(f32 fragments[][LANES], u32 a[][LANES], u32 b[][LANES], int depth) {
    Left left;
    Right right;
    Sums sums;
    unpack_left(left, a, depth);
    unpack_sums(sums, fragments, TILE);
    for (int tile = 0; tile < depth / TILE; tile++) {
        for (int lane = 0; lane < LANES; lane++)
            for (int entry = 0; entry < 2; entry++)
                right[column_of(lane, entry)][row_of(lane)] = f16_from_bits(b[tile][lane] >> 16 * entry);
        for (int row = 0; row < ROWS; row++)
            accumulate(sums[row], left[row] + TILE * tile, right, TILE, TILE);
    }
    pack_sums(fragments, sums, TILE);
}

// Read the 16 entries along k of one row of A, or one column of B, that a descriptor points to.
static void read_described(f32 *out, int step, u64 descriptor, int index, int transposed) {
    static const u32 swizzle_widths[] = {16, 128, 64, 32};  // bytes; the first is no swizzle
    u32 start = (descriptor & 0x3fff) << 4;
    u32 leading = (descriptor >> 16 & 0x3fff) << 4;
    u32 stride = (descriptor >> 32 & 0x3fff) << 4;
    u32 width = swizzle_widths[descriptor >> 62];
    int is_swizzled = width > 16;
    int run = transposed ? 1 : TILE;  // entries that lie side by side
    for (int k = 0; k < MOST_DEPTH; k += run) {
        u32 address = start;
        if (!transposed)
            address += index / 8 * stride + index % 8 * width + (is_swizzled ? 2 * k : k / 8 * leading);
        else if (is_swizzled)
            address += 2 * index % width + 2 * index / width * leading + k % 8 * width + k / 8 * stride;
        else
            address += index % 8 * 2 + index / 8 * stride + k % 8 * width + k / 8 * leading;
        address ^= (address >> 7 & (width / 16 - 1)) << 4;
        u16 values[TILE];
        if (transposed)
            load(SHARED, address, values, sizeof *values);
        else
            load(SHARED, address, values, sizeof values);
        for (int entry = 0; entry < run; entry++)
            out[(k + entry) * step] = f16_from_bits(values[entry]);
    }
}

// wgmma.m64nNk16: this warp's 16 of the 64 rows. A is in shared memory if `a` is null.
void wgmma_f16(f32 fragments[][LANES], int n, u32 a[][LANES], u64 a_descriptor, u64 b_descriptor,
               int a_transposed, int b_transposed) {
    Left left;
    Right right;
    Sums sums;
    if (a)
        unpack_left(left, a, MOST_DEPTH);
    else
        for (int row = 0; row < ROWS; row++)
            read_described(left[row], 1, a_descriptor, position.warp % 4 * ROWS + row, a_transposed);
    for (int column = 0; column < n; column++)
        read_described(&right[0][column], MOST_COLUMNS, b_descriptor, column, b_transposed);
    unpack_sums(sums, fragments, n);
    for (int row = 0; row < ROWS; row++)
        accumulate(sums[row], left[row], right, n, MOST_DEPTH);
    pack_sums(fragments, sums, n);
}

// mma of float64, by fused multiply-adds in order. A lane has one entry of an 8 by 4 tile of each
// factor.
void mma_f64(f64 sums[][LANES], f64 a[][LANES], f64 b[][LANES], int m, int depth) {
    int tiles_down = m / TILE;
    for (int fragment = 0; fragment < 2 * tiles_down; fragment++)
        for (int k = 0; k < depth; k++)
            for (int lane = 0; lane < LANES; lane++) {
                f64 left = a[fragment / 2 + tiles_down * (k / 4)][4 * row_of(lane) + k % 4];
                f64 right = b[k / 4][4 * column_of(lane, fragment % 2) + k % 4];
                sums[fragment][lane] = __builtin_fma(left, right, sums[fragment][lane]);
            }
}
