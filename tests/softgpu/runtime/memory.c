// The device's address spaces. Python allocates from the arena, and fills in the page table.
#include <sys/mman.h>

#include "device.h"

u8 *arena;
u16 *page_table;
u8 shared_memory[SHARED_BYTES] __attribute__((aligned(1024)));
u32 shared_size;
u8 *local_memory;
u8 parameters[PARAMETER_BYTES] __attribute__((aligned(64)));

// Addresses that cost no memory until they are touched, and then hold zeros.
void *reserve(u64 size) {
    return mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

__attribute__((constructor)) static void reserve_memory(void) {
    arena = reserve(ARENA_BYTES);
    page_table = reserve(ARENA_BYTES / PAGE * sizeof *page_table);
    local_memory = reserve(LOCAL_BYTES);
}

// A generic address is the host's own, whichever space it lies in.
u8 *locate_generic(u64 address, u32 size) {
    if (address - (u64)shared_memory < SHARED_BYTES)
        return locate(SHARED, address - (u64)shared_memory, size);
    if (address - (u64)local_memory < LOCAL_BYTES || address - (u64)parameters < PARAMETER_BYTES)
        return locate(PRIVATE, address, size);
    return locate(GLOBAL, address, size);
}
