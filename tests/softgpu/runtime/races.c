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

enum { WORD = 4, SHARED_WORDS = SHARED_BYTES / WORD };

typedef struct {
    u32 epoch;
    u32 line : 25;
    u32 warp : 5;
    u32 is_atomic : 1;
} Access;

// What is remembered of a word, or of one of its bytes. Of reads, one is enough: see `remember`.
typedef struct {
    Access write;
    Access read;
} History;

// A word has one history until only a part of it is accessed. Then each byte gets its own.
typedef union {
    History whole;
    struct {
        u32 mark;  // SPLIT, which no epoch reaches
        u32 epoch;
        u64 place;  // in `byte_histories`
    } split;
} Word;

#define SPLIT 0xffffffffu
#define MOST_SPLIT_WORDS (1ul << 30)

int checks_races;
Word *global_history;  // Python clears the part that belongs to memory which it frees
static Word shared_history[SHARED_WORDS];
static History (*byte_histories)[WORD];  // shared memory's words have fixed places at the start
static u64 split_words;

static u32 epoch, launch_epoch, block_epoch;  // the present, and the first of this launch and block
static u32 *released;  // by epoch of this launch, the warps whose accesses a release has followed
static u32 acquired;   // the warps of this block whose accesses now follow an acquire

__attribute__((constructor)) static void reserve_histories(void) {
    global_history = reserve(ARENA_BYTES / WORD * sizeof(Word));
    byte_histories = reserve(MOST_SPLIT_WORDS * sizeof *byte_histories);
    released = reserve(sizeof *released << 32);
}

void begin_launch_epoch(void) {
    launch_epoch = epoch + 1;
    split_words = SHARED_WORDS;
}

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
    if (earlier.is_atomic && now.is_atomic)
        return;
    if (is_concurrent(earlier, since)) {
        const char *whose = earlier.epoch < block_epoch ? "block" : "warp";
        fault("race: %s by another %s at PTX line %u,", deeds, whose, (u32)earlier.line);
    }
}

// An access that is concurrent with this one is so with all that follow in the epoch, and is kept.
static inline void remember(Access *kept, Access now, u32 since) {
    if (!is_concurrent(*kept, since))
        *kept = now;
}

typedef enum { READ, SAME_VALUE, CHANGE } Deed;

static inline void note(History *history, Access now, Deed deed, u32 since) {
    if (deed == READ)
        check(history->write, now, since, "a read of what was written");
    else if (deed == CHANGE || now.is_atomic)
        check(history->write, now, since, "a write over what was written");
    if (deed == CHANGE)
        check(history->read, now, since, "a write over what was read");
    remember(deed == CHANGE ? &history->write : &history->read, now, since);
}

static void split(Word *word, int is_shared) {
    u64 place = is_shared ? (u64)(word - shared_history) : split_words++;
    for (int byte = 0; byte < WORD; byte++)
        byte_histories[place][byte] = word->whole;
    *word = (Word){.split = {SPLIT, epoch, place}};
}

static inline void note_access(const u8 *place, u32 size, Deed deed, int is_atomic) {
    int is_shared = (u64)(place - shared_memory) < SHARED_BYTES;
    if (!is_shared && (u64)(place - arena) >= ARENA_BYTES)
        return;  // a thread's own memory
    Word *word = is_shared ? shared_history + (place - shared_memory) / WORD
                           : global_history + (place - arena) / WORD;
    u32 since = is_shared ? block_epoch : launch_epoch;
    Access now = {epoch, position.line, position.warp, is_atomic};
    u32 first_byte = (u64)place % WORD;
    u32 bytes = size < WORD ? size : WORD;
    for (u32 done = 0; done < size; done += WORD, word++) {
        if (word->split.mark == SPLIT && word->split.epoch < since)
            *word = (Word){0};
        if (word->split.mark != SPLIT && bytes < WORD)
            split(word, is_shared);
        if (word->split.mark != SPLIT)
            note(&word->whole, now, deed, since);
        else
            for (u32 byte = first_byte; byte < first_byte + bytes; byte++)
                note(&byte_histories[word->split.place][byte], now, deed, since);
    }
}

void note_read(const u8 *place, u32 size) { note_access(place, size, READ, 0); }

void note_write(const u8 *place, const void *value, u32 size, int is_atomic) {
    note_access(place, size, memcmp(place, value, size) ? CHANGE : SAME_VALUE, is_atomic);
}
