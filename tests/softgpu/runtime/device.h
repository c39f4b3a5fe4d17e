// What the runtime and the translated instructions share.
//
// One block runs at a time, and within it one warp at a time. A register is an array with an entry
// for each of a warp's lanes, and an instruction is a function that loops over the active ones.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef unsigned __int128 u128;
typedef signed char s8;
typedef short s16;
typedef int s32;
typedef long s64;
typedef __int128 s128;
typedef _Float16 f16;
typedef float f32;
typedef double f64;

enum { LANES = 32, MOST_WARPS = 32, PAGE = 4096, SHARED_BYTES = 256 << 10, PARAMETER_BYTES = 32 << 10 };
#define ALL_LANES 0xffffffffu
#define ARENA_BYTES (1ul << 42)
#define LOCAL_BYTES (1ul << 29)  // for all of a block's threads

// For each lane whose bit is set in `mask`.
#define FOR_LANES(lane, mask) \
    for (u32 rest = (mask), lane; rest && (lane = __builtin_ctz(rest), 1); rest &= rest - 1)

// The same for `lanes`, with a second loop for a whole warp that the compiler can vectorise.
#define EACH_LANE(...)                                                    \
    if (lanes == ALL_LANES) {                                             \
        _Pragma("GCC ivdep") for (u32 lane = 0; lane < LANES; lane++) {   \
            __VA_ARGS__                                                   \
        }                                                                 \
    } else {                                                              \
        FOR_LANES(lane, lanes) { __VA_ARGS__ }                            \
    }

// scheduler.c

typedef struct {
    u32 block[3];
    u32 warp;
    u32 line;  // of the PTX
} Position;

extern Position position;

// End the launch, with a message to which the position is added.
_Noreturn void fault(const char *format, ...);

// memory.c

typedef enum { GLOBAL, SHARED, PRIVATE, GENERIC } Space;  // PRIVATE: local memory and parameters

extern u8 *arena;        // all global memory
extern u16 *page_table;  // for each page of the arena, how many of its first bytes are allocated
extern u8 shared_memory[SHARED_BYTES];
extern u32 shared_size;  // how much of that the launch has
extern u8 *local_memory;
extern u8 parameters[PARAMETER_BYTES];

void *reserve(u64 size);
u8 *locate_generic(u64 address, u32 size);

// races.c

extern int checks_races;

void begin_launch_epoch(void);
void begin_block_epoch(void);
void begin_epoch(void);
void note_read(const u8 *place, u32 size);
void note_write(const u8 *place, const void *value, u32 size, int is_atomic);
void note_release(void);
void note_acquire(void);

// tensor_cores.c. Fragments are indexed by register, then by lane.

void load_matrices(u32 out[][LANES], int count, int transposed, const u32 addresses[LANES]);
void store_matrices(u32 in[][LANES], int count, int transposed, const u32 addresses[LANES]);
void mma_f16(f32 sums[][LANES], u32 a[][LANES], u32 b[][LANES], int k);
void mma_f64(f64 sums[][LANES], f64 a[][LANES], f64 b[][LANES], int m, int k);
void wgmma_f16(f32 sums[][LANES], int n, u32 a[][LANES], u64 a_descriptor, u64 b_descriptor,
               int a_transposed, int b_transposed);

// Where `size` bytes at an address are in the host's memory, if a kernel may touch them.
static inline u8 *locate(Space space, u64 address, u32 size) {
    if (address & (size - 1))
        fault("misaligned access of %u bytes", size);
    if (space == GENERIC)
        return locate_generic(address, size);
    if (space == SHARED) {
        if ((u64)(u32)address + size > shared_size)
            fault("access outside shared memory");
        return shared_memory + (u32)address;
    }
    if (space == GLOBAL) {
        u64 offset = address - (u64)arena;  // an aligned access stays within one page
        if (offset >= ARENA_BYTES || offset % PAGE + size > page_table[offset / PAGE])
            fault("access outside allocated memory");
    }
    return (u8 *)address;
}

static inline void load(Space space, u64 address, void *value, u32 size) {
    const u8 *place = locate(space, address, size);
    if (space != PRIVATE && checks_races)
        note_read(place, size);
    __builtin_memcpy(value, place, size);
}

// A volatile or atomic load, which says that it expects others to be writing.
static inline void peek(Space space, u64 address, void *value, u32 size) {
    __builtin_memcpy(value, locate(space, address, size), size);
}

static inline void store(Space space, u64 address, const void *value, u32 size, int is_atomic) {
    u8 *place = locate(space, address, size);
    if (space != PRIVATE && checks_races)
        note_write(place, value, size, is_atomic);
    __builtin_memcpy(place, value, size);
}
