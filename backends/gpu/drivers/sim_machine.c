/* Each thread is a fiber. A warp's lanes run in turn until each has stopped; if that is at a warp
 * operation it is worked out, and they run again. A block's turn runs each warp as far as the next
 * barrier. Lanes, warps and blocks all go in a random order. */
#include "gpu/drivers/sim_machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HISTORY_BYTES (SIM_MAX_SHARED_BYTES * sizeof(struct sim_history))

/* A block that polls this many times while nothing is published is waiting for ever. */
enum {
    MOST_IDLE_TURNS = 1 << 16
};

_Thread_local struct sim_machine *sim_machine;

struct sim_machine *sim_machine_create(int warp_width) {
    struct sim_machine *machine = calloc(1, sizeof *machine);
    if (!machine)
        return NULL;
    machine->warp_width = warp_width ? (u32)warp_width : 32;
    for (int at = 0; at < SIM_RESIDENT_BLOCKS; at++) {
        struct sim_block *block = &machine->blocks[at];
        block->shared = aligned_alloc(GPU_ALIGNMENT, SIM_MAX_SHARED_BYTES);
        block->history = calloc(1, HISTORY_BYTES);
        if (!block->shared || !block->history) {
            sim_machine_destroy(machine);
            return NULL;
        }
    }
    return machine;
}

void sim_machine_destroy(struct sim_machine *machine) {
    for (int at = 0; at < SIM_RESIDENT_BLOCKS; at++) {
        struct sim_block *block = &machine->blocks[at];
        for (u32 index = 0; index < block->created_threads; index++)
            fiber_destroy(&block->threads[index].fiber);
        free(block->shared);
        free(block->history);
    }
    free(machine);
}

u32 sim_thread_index(void) {
    return sim_machine->running->index;
}

u64 sim_wait(enum sim_wait reason, u64 value, u32 lane, const char *site) {
    struct sim_machine *machine = sim_machine;
    struct sim_thread *thread = machine->running;
    thread->state = reason;
    thread->site = site;
    thread->value = value;
    thread->lane = lane;
    machine->running = thread->next;
    fiber_switch(&thread->fiber, thread->next ? &thread->next->fiber : &machine->scheduler);
    return thread->value;
}

void sim_fault(const char *format, ...) {
    char text[FAILURE_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct sim_machine *machine = sim_machine;
    struct sim_thread *thread = machine->running;
    failure_set(&machine->fault, AKD_DEVICE_FAILED, "kernel %s, block %u, thread %u: %s",
                machine->kernel->name, thread->block->index, thread->index, text);
    fiber_switch(&thread->fiber, &machine->scheduler);
}

static void run_thread(void) {
    fiber_begin();
    for (;;) {
        struct sim_machine *machine = sim_machine;
        struct sim_block *block = machine->running->block;
        machine->kernel->run(block->shared, block->index, machine->grid_blocks,
                             machine->arguments_end);
        sim_wait(SIM_ENDED, 0, 0, "the kernel's end");
    }
}

static akd_status start_block(struct sim_machine *machine, struct sim_block *block, u32 index) {
    u32 threads = machine->kernel->threads;
    for (; block->created_threads < threads; block->created_threads++) {
        u32 number = block->created_threads;
        struct sim_thread *thread = &block->threads[number];
        *thread =
            (struct sim_thread){.block = block,
                                .index = number,
                                .warp_epoch = &block->warp_epochs[number / machine->warp_width]};
        if (!fiber_create(&thread->fiber, run_thread, number))
            return fail_errno(&machine->fault, "cannot make a thread's stack");
    }
    block->live = true;
    block->index = index;
    memset(block->shared, (int)random_below(&machine->random, 255) + 1,
           machine->kernel->shared_bytes);
    return AKD_OK;
}

static void pass_barrier(struct sim_machine *machine, struct sim_block *block) {
    block->epoch = ++machine->clock;
    for (u32 warp = 0; warp < machine->kernel->threads / machine->warp_width; warp++)
        block->warp_epochs[warp] = block->epoch;
    for (u32 index = 0; index < machine->kernel->threads; index++)
        block->threads[index].state = SIM_RUNNABLE;
}

static void run_lanes(struct sim_machine *machine, struct sim_thread *lanes) {
    u32 shuffle = (u32)random_bits(&machine->random) % machine->warp_width;
    struct sim_thread *first = NULL;
    for (u32 at = 0; at < machine->warp_width; at++) {
        struct sim_thread *lane = &lanes[at ^ shuffle];
        if (lane->state <= SIM_POLLING) {
            lane->next = first;
            first = lane;
        }
    }
    machine->running = first;
    if (first)
        fiber_switch(&machine->scheduler, &first->fiber);
}

static void match_lanes(u32 width, const u64 *values, struct sim_thread *lanes) {
    /* An open-addressed table of the distinct values. */
    enum {
        SLOTS = 256
    };
    u8 owners[SLOTS] = {0}, leaders[64];
    u64 masks[64];
    for (u32 lane = 0; lane < width; lane++) {
        u8 slot = (u8)(values[lane] * 0x9e3779b1 >> 24);
        while (owners[slot] && values[owners[slot] - 1] != values[lane])
            slot++;
        if (!owners[slot]) {
            owners[slot] = (u8)(lane + 1);
            masks[lane] = 0;
        }
        leaders[lane] = (u8)(owners[slot] - 1);
        masks[leaders[lane]] |= (u64)1 << lane;
    }
    for (u32 lane = 0; lane < width; lane++)
        lanes[lane].value = masks[leaders[lane]];
}

static void complete_warp_operation(struct sim_machine *machine, struct sim_thread *lanes) {
    enum sim_wait operation = lanes->state;
    u32 width = machine->warp_width;
    u64 values[64], ballot = 0;
    for (u32 lane = 0; lane < width; lane++) {
        values[lane] = lanes[lane].value;
        ballot |= values[lane] << lane;
        lanes[lane].state = SIM_RUNNABLE;
    }
    if (operation == SIM_WARP_BARRIER)
        *lanes->warp_epoch = ++machine->clock;
    else if (operation == SIM_MATCH)
        match_lanes(width, values, lanes);
    else
        for (u32 lane = 0; lane < width; lane++)
            lanes[lane].value =
                operation == SIM_BALLOT ? ballot : values[lanes[lane].lane & (width - 1)];
}

/* Looks at `count` threads, `step` apart, of which none is runnable. AKD_PENDING if one polls. */
static akd_status check_convergence(struct sim_machine *machine, const struct sim_thread *first,
                                    u32 count, u32 step) {
    const struct sim_thread *divergent = NULL;
    for (const struct sim_thread *thread = first; count-- > 0; thread += step) {
        if (thread->state == SIM_POLLING)
            return AKD_PENDING;
        if (thread->state != first->state ||
            (thread->site != first->site && strcmp(thread->site, first->site) != 0))
            divergent = thread;
    }
    if (!divergent)
        return AKD_OK;
    return fail(&machine->fault, AKD_DEVICE_FAILED,
                "kernel %s, block %u diverges: thread %u waits at %s, and thread %u at %s",
                machine->kernel->name, first->block->index, first->index, first->site,
                divergent->index, divergent->site);
}

/* Until it is at a block barrier or at its end, or else polls. */
static akd_status run_warp(struct sim_machine *machine, struct sim_thread *lanes) {
    for (;;) {
        run_lanes(machine, lanes);
        TRY(machine->fault.status);
        TRY(check_convergence(machine, lanes, machine->warp_width, 1));
        if (lanes->state < SIM_WARP_BARRIER)
            return AKD_OK;
        complete_warp_operation(machine, lanes);
    }
}

static akd_status take_turn(struct sim_machine *machine, struct sim_block *block) {
    u32 width = machine->warp_width, warps = machine->kernel->threads / width;
    u32 start = (u32)random_below(&machine->random, warps);
    u32 step = random_one_in(&machine->random, 2) ? 1 : warps - 1;
    bool polling = false;
    for (u32 at = 0; at < warps; at++) {
        akd_status status = run_warp(machine, &block->threads[(start + at * step) % warps * width]);
        polling |= status == AKD_PENDING;
        TRY(machine->fault.status);
    }
    if (polling && ++machine->idle_turns > MOST_IDLE_TURNS)
        return fail(&machine->fault, AKD_DEVICE_FAILED,
                    "kernel %s, block %u waits for a word that no running block writes",
                    machine->kernel->name, block->index);
    if (polling)
        return AKD_OK;
    TRY(check_convergence(machine, block->threads, warps, width));
    if (block->threads->state == SIM_ENDED) {
        block->live = false;
        machine->idle_turns = 0;
    } else {
        pass_barrier(machine, block);
    }
    return AKD_OK;
}

static akd_status run_blocks(struct sim_machine *machine, u32 first_block, u32 blocks) {
    /* A prime above any number of blocks, so its multiples visit each once. */
    const u64 stride = UINT64_C(4294967311) % blocks;
    u64 next = (u64)random_below(&machine->random, blocks);
    u32 resident = blocks < SIM_RESIDENT_BLOCKS ? blocks : SIM_RESIDENT_BLOCKS;
    for (u32 started = 0, ended = 0; ended < blocks;) {
        struct sim_block *block = &machine->blocks[random_below(&machine->random, resident)];
        if (!block->live && started < blocks) {
            TRY(start_block(machine, block, first_block + (u32)next));
            pass_barrier(machine, block);
            next = (next + stride) % blocks;
            started++;
        }
        if (block->live) {
            TRY(take_turn(machine, block));
            ended += !block->live;
        }
    }
    return AKD_OK;
}

akd_status sim_machine_run(struct sim_machine *machine, u32 first_block, u32 blocks,
                           struct failure *failure) {
    sim_machine = machine;
    if (machine->fault.status == AKD_OK && run_blocks(machine, first_block, blocks) == AKD_OK)
        return AKD_OK;
    return fail(failure, AKD_DEVICE_FAILED, "%s", machine->fault.message);
}
