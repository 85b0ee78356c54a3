/* These are mappings of their own, which grow with no copy and can have huge pages: faulting in
 * small ones would take longer than parsing the text that fills them. */
#include "bytes.h"

#include <sys/mman.h>

#include "pages.h"
#include "report.h"

#define FIRST_CAPACITY ((size_t)64 << 10)
/* A small file must not pay for clearing a huge page. */
#define HUGE_CAPACITY ((size_t)16 << 20)

void bytes_grow(struct bytes *bytes, size_t more) {
    size_t capacity = bytes->data ? bytes->capacity : FIRST_CAPACITY;
    /* A large one grows by a quarter, since `ulimit -v` counts what it has yet to use. */
    while (capacity - bytes->length < more)
        capacity += capacity < HUGE_CAPACITY ? capacity : round_up(capacity / 4, HUGE_PAGE_BYTES);
    void *data = bytes->data ? mremap(bytes->data, bytes->capacity, capacity, MREMAP_MAYMOVE)
                             : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bytes->data = allocated(data == MAP_FAILED ? NULL : data);
    bytes->capacity = capacity;
    if (capacity >= HUGE_CAPACITY)
        madvise(data, capacity, MADV_HUGEPAGE);
}

void bytes_free(struct bytes *bytes) {
    if (bytes->data)
        munmap(bytes->data, bytes->capacity);
    *bytes = (struct bytes){0};
}
