/* Sees each load and store of a kernel. It counts those in global memory, and faults where a GPU
 * would misbehave: out of bounds, misaligned, or racing with another thread in shared memory. */
#include <dlfcn.h>

#include "gpu/drivers/sim_compiler.h"
#include "gpu/drivers/sim_machine.h"

enum {
    PLACE_SIZE = 256,
    THREAD_BITS = 10 /* the low bits of an access in a history; its stamp is above them */
};

static const char *const access_names[] = {"read", "write", "atomic"};

static bool holds(const char *start, size_t size, const void *address, u64 bytes) {
    uintptr_t offset = (uintptr_t)address - (uintptr_t)start;
    return offset < size && bytes <= size - offset;
}

/* Whether no barrier lies between an earlier access and what the running thread does now. */
static bool is_unordered(const struct sim_machine *machine, u64 earlier) {
    const struct sim_thread *thread = machine->running;
    u32 apart = (u32)(earlier ^ thread->index) & ((1U << THREAD_BITS) - 1);
    u64 since = apart < machine->warp_width ? *thread->warp_epoch : thread->block->epoch;
    return (apart != 0) & (earlier >> THREAD_BITS >= since);
}

__attribute__((cold, noinline)) static void fault_race(enum sim_access access, size_t offset,
                                                       enum sim_access other, u64 earlier,
                                                       const void *caller) {
    char place[PLACE_SIZE];
    sim_locate(caller, place, sizeof place);
    sim_fault("its %s of shared byte %zu at %s races with thread %u's %s", access_names[access],
              offset, place, (u32)earlier % (1U << THREAD_BITS), access_names[other]);
}

/* Only the first byte of each word is followed, so a race between sizes may be missed. */
static inline void watch_shared(struct sim_machine *machine, size_t offset, enum sim_access access,
                                const void *caller) {
    const struct sim_thread *thread = machine->running;
    /* Whole words' histories lie together, for the cache. */
    u64 *accesses =
        thread->block->history[offset / 4 + offset % 4 * (SIM_MAX_SHARED_BYTES / 4)].accesses;
    for (enum sim_access other = SIM_READ; other <= SIM_ATOMIC; other++)
        if ((other != access || access == SIM_WRITE) && is_unordered(machine, accesses[other]))
            fault_race(access, offset, other, accesses[other], caller);
    if (!is_unordered(machine, accesses[access]))
        accesses[access] = *thread->warp_epoch << THREAD_BITS | thread->index;
}

/* For an access outside the stack, shared memory and the buffers. Only a read of the kernel's own
 * constant tables is allowed. */
__attribute__((cold, noinline)) static void
check_out_of_bounds(const void *address, u64 bytes, enum sim_access access, const void *caller) {
    Dl_info owner, module;
    if (access == SIM_READ && dladdr(address, &owner) && dladdr(caller, &module) &&
        owner.dli_fbase == module.dli_fbase)
        return;
    const struct sim_machine *machine = sim_machine;
    struct sim_buffer nearest = {machine->running->block->shared, machine->kernel->shared_bytes};
    const char *name = "shared memory";
    for (int at = 0; at < machine->buffer_count; at++) {
        ptrdiff_t offset = (const char *)address - machine->buffers[at].start;
        ptrdiff_t best = (const char *)address - nearest.start;
        if (__builtin_llabs(offset - (ptrdiff_t)machine->buffers[at].bytes / 2) <
            __builtin_llabs(best - (ptrdiff_t)nearest.bytes / 2)) {
            nearest = machine->buffers[at];
            name = "a buffer";
        }
    }
    char place[PLACE_SIZE];
    sim_locate(caller, place, sizeof place);
    sim_fault("its %s of %u bytes at %s is out of bounds: at byte %td of %s of %zu bytes",
              access_names[access], (u32)bytes, place, (const char *)address - nearest.start, name,
              nearest.bytes);
}

__attribute__((cold, noinline)) static void fault_misaligned(u64 bytes, enum sim_access access,
                                                             const void *caller) {
    char place[PLACE_SIZE];
    sim_locate(caller, place, sizeof place);
    sim_fault("its %s of %u bytes at %s is misaligned", access_names[access], (u32)bytes, place);
}

/* Returns whether it is in global memory. */
static inline bool check_access(const void *address, u64 bytes, u64 alignment,
                                enum sim_access access, const void *caller) {
    struct sim_machine *machine = sim_machine;
    const struct sim_thread *thread = machine->running;
    if (holds(thread->fiber.stack, thread->fiber.stack_bytes, address, bytes))
        return false;
    if ((uintptr_t)address & (alignment - 1))
        fault_misaligned(bytes, access, caller);
    const char *shared = thread->block->shared;
    if (holds(shared, machine->kernel->shared_bytes, address, bytes)) {
        for (size_t done = 0; done < bytes; done += 4)
            watch_shared(machine, (size_t)((const char *)address - shared) + done, access, caller);
        return false;
    }
    for (int at = 0; at < machine->buffer_count; at++)
        if (holds(machine->buffers[at].start, machine->buffers[at].bytes, address, bytes))
            return true;
    check_out_of_bounds(address, bytes, access, caller);
    return false;
}

void sim_touch(const void *address, u64 bytes, u64 alignment, enum sim_access access,
               const void *caller) {
    if (check_access(address, bytes, alignment, access, caller))
        sim_machine->traffic_bytes += bytes;
}

static u64 apply(enum sim_atomic operation, u64 old, u64 value) {
    switch (operation) {
    case SIM_ADD:
        return old + value;
    case SIM_MIN:
        return old < value ? old : value;
    case SIM_MAX:
        return old > value ? old : value;
    case SIM_OR:
        return old | value;
    case SIM_AND:
        return old & value;
    default:
        return value;
    }
}

/* One thread runs at a time, so a plain read and write are atomic. */
u64 sim_atomic(enum sim_atomic operation, void *address, u64 value, u32 bytes, const void *caller) {
    if (operation == SIM_LOAD)
        sim_wait(SIM_POLLING, 0, 0, "a look-back");
    bool global = check_access(address, bytes, bytes, SIM_ATOMIC, caller);
    u64 old = bytes == sizeof(u32) ? *(u32 *)address : *(u64 *)address;
    /* How often a poll finds nothing is the simulator's doing, so those are not counted. */
    if (global && (operation != SIM_LOAD || old != 0))
        sim_machine->traffic_bytes += operation < SIM_STORE ? 2 * bytes : bytes;
    if (operation == SIM_LOAD)
        return old;
    if (global)
        sim_machine->idle_turns = 0;
    if (bytes == sizeof(u32))
        *(u32 *)address = (u32)apply(operation, old, value);
    else
        *(u64 *)address = apply(operation, old, value);
    return old;
}
