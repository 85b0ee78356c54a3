#include "text_harness.h"

#include <setjmp.h>
#include <stdarg.h>

#include "bytes.h"
#include "fuzz.h"
#include "parallel.h"

static jmp_buf refused;
static FILE *messages;
static int thread_count = 1;
static void *held[256];

static void **place_of(const void *memory) {
    size_t at = 0;
    while (held[at] != memory)
        REQUIRE(++at < sizeof held / sizeof *held);
    return &held[at];
}

static void *resize(void *memory, size_t bytes) {
    void **place = place_of(memory);
    REQUIRE(*place = realloc(memory, bytes ? bytes : 1));
    return *place;
}

static void release(void *memory) {
    *place_of(memory) = NULL;
    free(memory);
}

void bytes_grow(struct bytes *bytes, size_t more) {
    bytes->capacity = bytes->length + more;
    bytes->data = resize(bytes->data, bytes->capacity);
}

void bytes_free(struct bytes *bytes) {
    if (bytes->data)
        release(bytes->data);
    *bytes = (struct bytes){0};
}

void parallel_set_threads(int count) {
    thread_count = count;
}

int parallel_threads(void) {
    return thread_count;
}

void parallel_for(int64_t count, void (*task)(void *context, int64_t index), void *context) {
    while (count-- > 0)
        task(context, count);
}

enum isa highest_isa;
enum isa __real_isa_best(void);

enum isa __wrap_isa_best(void) {
    return highest_isa < __real_isa_best() ? highest_isa : __real_isa_best();
}

/* The clock must not steer a seeded run. */
void __wrap_progress(const char *stage, int64_t done, int64_t total) {
    (void)stage, (void)done, (void)total;
}

#define REQUIRE_WORDS(format)                           \
    va_list arguments;                                  \
    va_start(arguments, format);                        \
    REQUIRE(vfprintf(messages, format, arguments) > 0); \
    va_end(arguments)

void __wrap_note(const char *format, ...) {
    REQUIRE_WORDS(format);
}

_Noreturn void __wrap_die(const char *format, ...) {
    REQUIRE_WORDS(format);
    longjmp(refused, 1);
}

_Noreturn void __wrap_die_of_usage(const char *format, ...) __attribute__((alias("__wrap_die")));

void survive(void (*read)(void *context), void (*close)(void *context), void *context,
             FILE *transcript) {
    messages = transcript;
    if (setjmp(refused) == 0)
        read(context);
    close(context);
    for (size_t at = 0; at < sizeof held / sizeof *held; at++)
        if (held[at])
            release(held[at]);
}
