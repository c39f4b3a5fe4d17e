// Running a kernel: its blocks in turn, and each block's warps in turn from barrier to barrier.
//
// Each lane has its own place in the code. The lanes that are furthest behind run together, so
// those that a branch has parted meet again where their paths do.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "device.h"

// The structures down to `Specials` have twins in native.py and translator/program.py.
typedef enum { PLAIN, COLLECTIVE, BRANCH, BARRIER, EXIT } Kind;

enum { NO_REGISTER = -1 };

typedef struct {
    void (*run)(const u64 *operands, u8 *registers, u32 lanes);
    const u64 *operands;  // constants, and the offsets of registers
    s32 kind;
    s32 guard;  // the offset of a predicate
    s32 guard_is_negated;
    s32 members;  // for a collective, the offset of the mask of lanes that it awaits; else all
    s32 target;   // of a branch
    s32 line;
} Instruction;

typedef struct {
    const Instruction *code;
    u64 register_bytes;  // of a warp
    u64 local_bytes;     // of a thread
    u32 grid[3];
    u32 block[3];
    u32 dynamic_shared;
    u32 all_shared;
    u32 checks_races;
    u32 reverse;
} Launch;

// The registers that each warp's begin with.
typedef struct {
    u64 frame[LANES];  // where a thread's local memory is
    u32 tid[3][LANES], ntid[3][LANES], ctaid[3][LANES], nctaid[3][LANES];
    u32 laneid[LANES], warpid[LANES], dynamic_smem_size[LANES];
    u32 lanemask_lt[LANES], lanemask_le[LANES], lanemask_gt[LANES], lanemask_ge[LANES];
} Specials;

// Its sets of lanes are masks.
typedef struct {
    u8 *registers;
    u32 next[LANES];  // instruction
    u32 live;
    u32 at_barrier;
    u32 parked;  // at a collective, until its other members come
} Warp;

#define NOWHERE 0xffffffffu
#define MOST_REGISTER_BYTES (64ul << 20)

Position position;
static Warp warps[MOST_WARPS];
static u8 *register_memory;
static jmp_buf on_fault;
static char message[512];

__attribute__((constructor)) static void reserve_registers(void) {
    register_memory = reserve(MOST_WARPS * MOST_REGISTER_BYTES);
}

void fault(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message / 2, format, arguments);
    va_end(arguments);
    snprintf(message + length, sizeof message - length, " at PTX line %u, in warp %u of block %u",
             position.line, position.warp, position.block[0]);
    longjmp(on_fault, 1);
}

static u32 earliest_place(const Warp *warp, u32 lanes) {
    u32 earliest = NOWHERE;
    for (u32 lane = 0; lane < LANES; lane++) {
        u32 place = lanes >> lane & 1 ? warp->next[lane] : NOWHERE;
        earliest = place < earliest ? place : earliest;
    }
    return earliest;
}

static u32 lanes_at(const Warp *warp, u32 place) {
    u32 lanes = 0;
    for (u32 lane = 0; lane < LANES; lane++)
        lanes |= (u32)(warp->next[lane] == place) << lane;
    return lanes;
}

static void send(Warp *warp, u32 lanes, u32 place) {
    for (u32 lane = 0; lane < LANES; lane++)
        warp->next[lane] = lanes >> lane & 1 ? place : warp->next[lane];
}

static u32 lanes_that_pass(const Warp *warp, const Instruction *instruction) {
    const u32 *predicate = (const u32 *)(warp->registers + instruction->guard);
    u32 lanes = 0;
    for (u32 lane = 0; lane < LANES; lane++)
        lanes |= (predicate[lane] & 1) << lane;
    return instruction->guard_is_negated ? ~lanes : lanes;
}

static u32 awaited_lanes(const Warp *warp, const Instruction *instruction, u32 lanes) {
    if (instruction->members == NO_REGISTER)
        return warp->live;
    const u32 *masks = (const u32 *)(warp->registers + instruction->members);
    u32 members = 0;
    FOR_LANES(lane, lanes) members |= masks[lane];
    return members & warp->live;
}

// Run the `active` lanes from `place`, until they part, stop, or reach others at `meeting`.
static void run_together(Warp *warp, const Instruction *code, u32 active, u32 place, u32 meeting) {
    while (place < meeting) {
        const Instruction *instruction = code + place;
        u32 lanes = active;
        if (instruction->guard != NO_REGISTER)
            lanes &= lanes_that_pass(warp, instruction);
        if (!lanes) {
            place++;
            continue;
        }
        position.line = instruction->line;
        if (instruction->kind == COLLECTIVE && awaited_lanes(warp, instruction, lanes) & ~active) {
            // Some that were parked here may complete the set, when the warp is next looked at.
            u32 early = warp->parked & lanes_at(warp, place);
            warp->parked = early ? warp->parked & ~early : warp->parked | active;
            break;
        }
        if (instruction->kind == PLAIN || instruction->kind == COLLECTIVE) {
            instruction->run(instruction->operands, warp->registers, lanes);
            place++;
        } else if (instruction->kind == BRANCH && lanes == active) {
            place = instruction->target;
        } else {
            send(warp, active, place + 1);
            if (instruction->kind == BRANCH) {
                send(warp, lanes, instruction->target);
            } else if (instruction->kind == BARRIER) {
                warp->at_barrier |= lanes;
            } else {
                warp->live &= ~lanes;
                warp->parked = 0;  // they may have been waiting for these
            }
            return;
        }
    }
    send(warp, active, place);
}

static void run_to_barrier(Warp *warp, const Instruction *code) {
    u32 ready;
    while ((ready = warp->live & ~warp->at_barrier & ~warp->parked)) {
        u32 place = earliest_place(warp, ready);
        u32 active = ready & lanes_at(warp, place);
        run_together(warp, code, active, place, earliest_place(warp, ready & ~active));
    }
    if (warp->parked)
        fault("deadlock: some lanes wait for others that never come,");
}

static void prepare_warp(const Launch *launch, u32 number) {
    warps[number].registers = register_memory + number * launch->register_bytes;
    Specials *specials = (Specials *)warps[number].registers;
    for (u32 lane = 0; lane < LANES; lane++) {
        u32 thread = number * LANES + lane;
        specials->frame[lane] = (u64)local_memory + thread * launch->local_bytes;
        for (u32 axis = 0, rest = thread; axis < 3; rest /= launch->block[axis++]) {
            specials->tid[axis][lane] = rest % launch->block[axis];
            specials->ntid[axis][lane] = launch->block[axis];
            specials->nctaid[axis][lane] = launch->grid[axis];
        }
        specials->laneid[lane] = lane;
        specials->warpid[lane] = number;
        specials->dynamic_smem_size[lane] = launch->dynamic_shared;
        specials->lanemask_lt[lane] = (1u << lane) - 1;
        specials->lanemask_le[lane] = (2u << lane) - 1;
        specials->lanemask_gt[lane] = ~specials->lanemask_le[lane];
        specials->lanemask_ge[lane] = ~specials->lanemask_lt[lane];
    }
}

static void restart_warp(Warp *warp, u32 threads_left) {
    Specials *specials = (Specials *)warp->registers;
    for (u32 axis = 0; axis < 3; axis++)
        for (u32 lane = 0; lane < LANES; lane++)
            specials->ctaid[axis][lane] = position.block[axis];
    send(warp, ALL_LANES, 0);
    warp->live = threads_left >= LANES ? ALL_LANES : (1u << threads_left) - 1;
    warp->parked = 0;
}

static void run_block(const Launch *launch, u32 threads, u32 warp_count) {
    memset(shared_memory, 0xff, shared_size);  // NaN, for whatever reads it unwritten
    for (u32 number = 0; number < warp_count; number++)
        restart_warp(warps + number, threads - number * LANES);
    begin_block_epoch();
    for (int is_live = 1; is_live; begin_epoch()) {
        is_live = 0;
        for (u32 turn = 0; turn < warp_count; turn++) {
            position.warp = launch->reverse ? warp_count - 1 - turn : turn;
            Warp *warp = warps + position.warp;
            warp->at_barrier = 0;
            run_to_barrier(warp, launch->code);
            is_live |= warp->live != 0;
        }
    }
}

// Returns null, or what went wrong. The caller has filled in `parameters`.
const char *run_launch(const Launch *launch) {
    if (setjmp(on_fault))
        return message;
    u32 threads = launch->block[0] * launch->block[1] * launch->block[2];
    u32 warp_count = (threads + LANES - 1) / LANES;
    u64 blocks = (u64)launch->grid[0] * launch->grid[1] * launch->grid[2];
    if (launch->register_bytes > MOST_REGISTER_BYTES || threads * launch->local_bytes > LOCAL_BYTES)
        return "the kernel is too large for the software device";
    shared_size = launch->all_shared;
    checks_races = launch->checks_races;
    begin_launch_epoch();
    for (u32 number = 0; number < warp_count; number++)
        prepare_warp(launch, number);
    for (u64 turn = 0; turn < blocks; turn++) {
        u64 rest = launch->reverse ? blocks - 1 - turn : turn;
        for (u32 axis = 0; axis < 3; rest /= launch->grid[axis++])
            position.block[axis] = rest % launch->grid[axis];
        run_block(launch, threads, warp_count);
    }
    return 0;
}
