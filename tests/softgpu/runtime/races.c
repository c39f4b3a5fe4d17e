// Finding races in global and shared memory, whatever the order in which warps happen to run.
//
// Time is counted in epochs, each of which ends at a barrier or at the end of a block. Two accesses
// are concurrent if they are by two blocks, or by two warps in one epoch. They race if they share a
// byte and one of them changes it, unless both are atomic. A store of the value that is there
// already counts as a read, since Triton lets several threads store one value. The lanes of a warp
// are taken to keep in step.
//
// A block may hand its results to a later one, by a release that the later block follows with an
// acquire. Whether the two use the same address is not checked.
#include <string.h>

#include "device.h"

enum { WORD = 4 };

typedef struct {
    u32 epoch;
    u32 line : 22;
    u32 warp : 5;
    u32 bytes : WORD;  // a mask
    u32 is_atomic : 1;
} Access;

// What is remembered of one word. Of reads, one is enough: see `remember`.
typedef struct {
    Access write;
    Access read;
} History;

int checks_races;
History *global_history;  // Python clears the part that belongs to memory which it frees
static History shared_history[SHARED_BYTES / WORD];

static u32 epoch, launch_epoch, block_epoch;  // the present, and the first of this launch and block
static u32 *released;      // by epoch of this launch, the warps whose accesses a release has followed
static u32 acquired;       // the warps of this block whose accesses now follow an acquire

__attribute__((constructor)) static void reserve_histories(void) {
    global_history = reserve(ARENA_BYTES / WORD * sizeof(History));
    released = reserve(sizeof *released << 32);
}

void begin_launch_epoch(void) { launch_epoch = epoch + 1; }

void begin_epoch(void) {
    epoch++;
    released[epoch - launch_epoch] = 0;
    if (acquired)
        acquired = ~0u;
}

void begin_block_epoch(void) {
    acquired = 0;
    begin_epoch();
    block_epoch = epoch;
}

void note_release(void) {
    for (u32 past = epoch - 1; past >= block_epoch && released[past - launch_epoch] != ~0u; past--)
        released[past - launch_epoch] = ~0u;
    released[epoch - launch_epoch] |= 1u << position.warp;
}

void note_acquire(void) { acquired |= 1u << position.warp; }

// Whether an earlier access might as well happen now. Those before the epoch `since` do not count.
static inline int is_concurrent(Access earlier, u32 since) {
    if (earlier.epoch < since)
        return 0;
    if (earlier.epoch >= block_epoch)
        return earlier.epoch == epoch && earlier.warp != position.warp;
    int was_released = released[earlier.epoch - launch_epoch] >> earlier.warp & 1;
    return !(was_released && acquired >> position.warp & 1);
}

static inline void check(Access earlier, Access now, u32 since, const char *deeds) {
    if (!(earlier.bytes & now.bytes) || (earlier.is_atomic && now.is_atomic))
        return;
    if (is_concurrent(earlier, since)) {
        const char *whose = earlier.epoch < block_epoch ? "block" : "warp";
        fault("race: %s by another %s at PTX line %u,", deeds, whose, (u32)earlier.line);
    }
}

// An access that is concurrent with this one is so with all that follow in the epoch, and is kept.
static inline void remember(Access *kept, Access now, u32 since) {
    if (kept->epoch == now.epoch && kept->warp == now.warp)
        now.bytes |= kept->bytes;
    if (!is_concurrent(*kept, since))
        *kept = now;
}

// The history of the word at `place`, and the first epoch that matters for it. Null if it is private.
static inline History *history_of(const u8 *place, u32 *since) {
    if ((u64)(place - shared_memory) < SHARED_BYTES) {
        *since = block_epoch;
        return shared_history + (place - shared_memory) / WORD;
    }
    *since = launch_epoch;
    return (u64)(place - arena) < ARENA_BYTES ? global_history + (place - arena) / WORD : 0;
}

static inline Access access_of(const u8 *place, u32 size, int is_atomic) {
    u32 bytes = size < WORD ? ((1u << size) - 1) << (u64)place % WORD : (1u << WORD) - 1;
    return (Access){epoch, position.line, position.warp, bytes, is_atomic};
}

void note_read(const u8 *place, u32 size) {
    u32 since;
    History *history = history_of(place, &since);
    Access now = access_of(place, size, 0);
    for (u32 done = 0; history && done < size; done += WORD, history++) {
        check(history->write, now, since, "a read of what was written");
        remember(&history->read, now, since);
    }
}

void note_write(const u8 *place, const void *value, u32 size, int is_atomic) {
    u32 since;
    History *history = history_of(place, &since);
    Access now = access_of(place, size, is_atomic);
    int changes = memcmp(place, value, size) != 0;
    for (u32 done = 0; history && done < size; done += WORD, history++) {
        if (changes || is_atomic)
            check(history->write, now, since, "a write over what was written");
        if (changes)
            check(history->read, now, since, "a write over what was read");
        remember(changes ? &history->write : &history->read, now, since);
    }
}
