/* Compiled kernels and tuned settings on disk, in a folder that only this user can enter.
 *
 * It is only ever a speed-up. An entry that is missing or damaged is a miss, a writer replaces an
 * entry whole, and where no private folder can be had there is no cache. */
#ifndef AKD_GPU_CACHE_H
#define AKD_GPU_CACHE_H

#include "gpu/driver.h"

struct cache {
    int folder; /* a descriptor, or -1 */
    /* If this is not 0, entries are hashed to this many files, and a new one may evict an old one.
     */
    unsigned slots;
};

/* In $AKD_CACHE_DIR, systemd's $CACHE_DIRECTORY, $XDG_CACHE_HOME/akd or ~/.cache/akd. */
struct cache cache_open(void);
void cache_close(struct cache cache);

/* An entry is named by two texts: a device's target, and a source. A miss has no data. */
struct binary cache_read(struct cache cache, const char *target, const char *source);
bool cache_write(struct cache cache, const char *target, const char *source, struct binary content);

#endif
