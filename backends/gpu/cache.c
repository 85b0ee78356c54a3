/* A file is named by the hash of its key, and holds a checksum and then the content. */
#include "gpu/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "clock.h"

enum {
    NAME_SIZE = 96,
    LARGEST_ENTRY = 256 << 20
};

static bool find_folder(char path[PATH_MAX]) {
    static const char *const places[][2] = {{"AKD_CACHE_DIR", ""},
                                            {"CACHE_DIRECTORY", ""},
                                            {"XDG_CACHE_HOME", "/akd"},
                                            {"HOME", "/.cache/akd"}};
    for (size_t at = 0; at < sizeof places / sizeof *places; at++) {
        const char *base = secure_getenv(places[at][0]);
        if (base && *base)
            return snprintf(path, PATH_MAX, "%s%s/kernels", base, places[at][1]) < PATH_MAX;
    }
    return false;
}

struct cache cache_open(void) {
    char path[PATH_MAX];
    if (!find_folder(path))
        return (struct cache){.folder = -1};
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);

    /* What it holds will be run, so nobody else may have been able to write there. */
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat about;
    if (folder >= 0 && (fstat(folder, &about) != 0 || about.st_uid != geteuid() ||
                        (about.st_mode & (S_IWGRP | S_IWOTH)))) {
        close(folder);
        folder = -1;
    }
    return (struct cache){.folder = folder};
}

void cache_close(struct cache cache) {
    if (cache.folder >= 0)
        close(cache.folder);
}

/* Returns the checksum's seed, which ties the content to its name. */
static uint64_t name_entry(struct cache cache, const char *target, const char *source,
                           char name[NAME_SIZE]) {
    XXH128_hash_t key =
        XXH3_128bits_withSeed(source, strlen(source), XXH3_64bits(target, strlen(target)));
    if (cache.slots)
        snprintf(name, NAME_SIZE, "slot-%" PRIu64, key.high64 % cache.slots);
    else
        snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64, key.high64, key.low64);
    return key.low64;
}

struct binary cache_read(struct cache cache, const char *target, const char *source) {
    char name[NAME_SIZE];
    uint64_t seed = name_entry(cache, target, source, name), checksum = 0;
    int file = cache.folder < 0 ? -1 : openat(cache.folder, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct binary){0};
    struct binary content = {0};
    struct stat about;
    if (fstat(file, &about) == 0 && about.st_size > (off_t)sizeof checksum &&
        about.st_size <= LARGEST_ENTRY) {
        content.bytes = (size_t)about.st_size - sizeof checksum;
        content.data = malloc(content.bytes);
    }
    struct iovec parts[] = {{&checksum, sizeof checksum}, {content.data, content.bytes}};
    if (!content.data || readv(file, parts, 2) != about.st_size ||
        checksum != XXH3_64bits_withSeed(content.data, content.bytes, seed)) {
        free(content.data);
        content = (struct binary){0};
    }
    close(file);
    return content;
}

bool cache_write(struct cache cache, const char *target, const char *source,
                 struct binary content) {
    char name[NAME_SIZE], draft[2 * NAME_SIZE];
    uint64_t seed = name_entry(cache, target, source, name);
    uint64_t checksum = XXH3_64bits_withSeed(content.data, content.bytes, seed);
    snprintf(draft, sizeof draft, "%s.%d.%" PRId64, name, (int)syscall(SYS_gettid), clock_ns());
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int file = cache.folder < 0 ? -1 : openat(cache.folder, draft, flags, S_IRUSR | S_IWUSR);
    if (file < 0)
        return false;
    struct iovec parts[] = {{&checksum, sizeof checksum}, {content.data, content.bytes}};
    bool whole = writev(file, parts, 2) == (ssize_t)(sizeof checksum + content.bytes);
    if (close(file) == 0 && whole && renameat(cache.folder, draft, cache.folder, name) == 0)
        return true;
    unlinkat(cache.folder, draft, 0);
    return false;
}
