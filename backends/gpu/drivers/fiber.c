#include "gpu/drivers/fiber.h"

#include <stdint.h>
#include <sys/mman.h>
#ifdef SIM_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

enum {
    /* Only what is touched costs memory. A sanitizer's report needs this much. */
    STACK_BYTES = 192 << 10,
    GUARD_BYTES = 64 << 10,
    /* Stacks that all began at one place in a page would share a few of the cache's sets. */
    COLOUR_BYTES = 7 * 64,
    COLOURS = 64
};

#ifdef __x86_64__
/* swapcontext makes a system call each time, for the signal mask, and takes fifty times as long. */
void fiber_swap_stacks(void **from, void *to);
__asm__(".pushsection .text\n"
        ".type fiber_swap_stacks, @function\n"
        "fiber_swap_stacks:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size fiber_swap_stacks, . - fiber_swap_stacks\n"
        ".popsection\n");

/* Six registers of zeros, the entry, and a null return address, at which a debugger stops. */
static void set_entry(struct fiber *fiber, void (*entry)(void)) {
    uintptr_t *top = (uintptr_t *)(fiber->stack + fiber->stack_bytes);
    top[-2] = (uintptr_t)entry;
    fiber->stack_pointer = top - 8;
}

static void swap(struct fiber *from, struct fiber *to) {
    fiber_swap_stacks(&from->stack_pointer, to->stack_pointer);
}

#else
static void set_entry(struct fiber *fiber, void (*entry)(void)) {
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = fiber->stack_bytes};
    fiber->context.uc_link = NULL;
    makecontext(&fiber->context, entry, 0);
}

static void swap(struct fiber *from, struct fiber *to) {
    swapcontext(&from->context, &to->context);
}
#endif

bool fiber_create(struct fiber *fiber, void (*entry)(void), unsigned cache_colour) {
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    mprotect(mapping, GUARD_BYTES, PROT_NONE);
    fiber->stack = mapping + GUARD_BYTES;
    fiber->stack_bytes = STACK_BYTES - cache_colour % COLOURS * COLOUR_BYTES;
    set_entry(fiber, entry);
    return true;
}

void fiber_destroy(struct fiber *fiber) {
#ifdef SIM_ADDRESS_SANITIZER
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, STACK_BYTES);
#endif
    munmap(fiber->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
}

#ifdef SIM_ADDRESS_SANITIZER
static _Thread_local struct fiber *left;

/* This is also how the bounds of the thread's own stack become known. */
static void arrive(void *fake_stack) {
    __sanitizer_finish_switch_fiber(fake_stack, (const void **)&left->stack, &left->stack_bytes);
}

void fiber_begin(void) {
    arrive(NULL);
}

void fiber_switch(struct fiber *from, struct fiber *to) {
    void *fake_stack;
    left = from;
    __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
    swap(from, to);
    arrive(fake_stack);
}

#else
void fiber_begin(void) {
}

void fiber_switch(struct fiber *from, struct fiber *to) {
    swap(from, to);
}
#endif
