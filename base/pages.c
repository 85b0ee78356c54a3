#include "pages.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* From Linux 5.14, 6.1 and 6.3. Older kernels refuse them, at no cost but speed. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif
#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 8U
#endif

size_t pages_largest_memfd(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : SIZE_MAX;
}

int pages_open_memfd(size_t bytes) {
    /* ftruncate would say so with SIGXFSZ, which ends the process. */
    if (bytes > pages_largest_memfd()) {
        errno = EFBIG;
        return -1;
    }
    unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    int descriptor = memfd_create("akd", flags | MFD_NOEXEC_SEAL);
    if (descriptor < 0 && errno == EINVAL)
        descriptor = memfd_create("akd", flags);
    if (descriptor < 0)
        return -1;
    if (ftruncate(descriptor, (off_t)bytes) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0)
        return descriptor;
    int cause = errno;
    close(descriptor);
    errno = cause;
    return -1;
}

void *pages_map(int descriptor, size_t bytes, bool writable) {
    int protection = PROT_READ | (writable ? PROT_WRITE : 0);
    /* Before Linux 6.7, a write-sealed memfd can be mapped only privately. That copies nothing. */
    int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : writable ? MAP_SHARED : MAP_PRIVATE;
    if (bytes < HUGE_PAGE_BYTES) {
        void *memory = mmap(NULL, bytes, protection, flags, descriptor, 0);
        return memory == MAP_FAILED ? NULL : memory;
    }

    bytes = round_up(bytes, (size_t)getpagesize());
    size_t reserved = bytes + HUGE_PAGE_BYTES;
    char *room = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t lead = round_up((uintptr_t)room, HUGE_PAGE_BYTES) - (uintptr_t)room;
    char *memory = room + lead;
    if (mmap(memory, bytes, protection, flags | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
        int cause = errno;
        munmap(room, reserved);
        errno = cause;
        return NULL;
    }
    if (lead)
        munmap(room, lead);
    munmap(memory + bytes, HUGE_PAGE_BYTES - lead);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *pages_map_shared(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

bool pages_replace(char *start, size_t bytes, char *fresh) {
    if (!fresh)
        return false;
    memcpy(fresh, start, bytes);
    if (mremap(fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return true;
    munmap(fresh, bytes);
    return false;
}

bool pages_make_private(char *start, size_t bytes, int descriptor, size_t offset) {
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, descriptor,
             (off_t)offset) == MAP_FAILED)
        return false;
    /* A page shows the file's changes until it is first written. */
    for (size_t at = 0; at < bytes; at += (size_t)getpagesize()) {
        char seen = __atomic_load_n(start + at, __ATOMIC_RELAXED);
        __atomic_compare_exchange_n(start + at, &seen, seen, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED);
    }
    return true;
}

void pages_make_huge(char *start, size_t bytes) {
    /* A collapse needs one small page in each huge one. */
    for (size_t at = 0; at + HUGE_PAGE_BYTES <= bytes; at += HUGE_PAGE_BYTES)
        start[at] = 0;
    if (bytes >= HUGE_PAGE_BYTES)
        madvise(start, bytes & ~(HUGE_PAGE_BYTES - 1), MADV_COLLAPSE);
}

void pages_populate(char *start, size_t bytes) {
    size_t lead = (uintptr_t)start % (size_t)getpagesize();
    madvise(start - lead, lead + bytes, MADV_POPULATE_WRITE);
}
