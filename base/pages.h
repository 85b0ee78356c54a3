/* Mappings that the kernel can back with huge pages. */
#ifndef AKD_PAGES_H
#define AKD_PAGES_H

#include <stdbool.h>
#include <stddef.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

/* `unit` is a power of two. */
static inline size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) & ~(unit - 1);
}

/* Maps a memfd, or private memory if `descriptor` is -1. A large mapping starts on a huge page.
 * Undone by munmap. NULL sets errno. */
void *pages_map(int descriptor, size_t bytes, bool writable);

/* Zeroed memory that only a child of fork() can share. NULL sets errno. */
void *pages_map_shared(size_t bytes);

/* These two part whole pages from the memfd that they map, and keep their addresses and contents.
 * The first moves `fresh` there, which it takes even on failure, and which may be NULL. Only the
 * second is sure to keep what another thread writes meanwhile. */
bool pages_replace(char *start, size_t bytes, char *fresh);
bool pages_make_private(char *start, size_t bytes, int descriptor, size_t offset);

/* For a fresh mapping of a memfd, which rarely gets huge pages unasked. It may do nothing. */
void pages_make_huge(char *start, size_t bytes);

/* Has the pages that hold these bytes made ready for writing, and changes none. It may do nothing.
 */
void pages_populate(char *start, size_t bytes);

/* A memfd that can be neither shrunk nor grown. -1 sets errno. */
int pages_open_memfd(size_t bytes);
/* As `ulimit -f` allows. */
size_t pages_largest_memfd(void);

#endif
