#include "items.h"

#include <pthread.h>

#include "counts.h"
#include "parallel.h"

enum {
    /* So many format floats as fast as one can write them. More would only take memory. */
    MOST_WRITERS = 12
};

/* The items are cut into parts, which take turns to be written. */
struct item_writing {
    struct file_sink *sink;
    int64_t count, part_items;
    sink_formatter *format;
    const void *context;
    pthread_mutex_t lock;
    pthread_cond_t turned;
    int64_t next, turn; /* the first items of two parts */
};

static void write_parts(void *context, int64_t thread) {
    (void)thread;
    struct item_writing *writing = context;
    struct bytes text = {0};
    pthread_mutex_lock(&writing->lock);
    while (writing->next < writing->count) {
        int64_t first = writing->next, end = smaller(first + writing->part_items, writing->count);
        writing->next = end;
        for (int64_t at = first; at < end; text.length = 0) {
            pthread_mutex_unlock(&writing->lock);
            at = writing->format(writing->context, at, end, &text);
            pthread_mutex_lock(&writing->lock);
            while (writing->turn != first)
                pthread_cond_wait(&writing->turned, &writing->lock);
            pthread_mutex_unlock(&writing->lock);
            sink_write(writing->sink, text.data, text.length);
            pthread_mutex_lock(&writing->lock);
        }
        if (writing->sink->abandoned)
            writing->next = writing->count;
        writing->turn = end;
        pthread_cond_broadcast(&writing->turned);
    }
    pthread_mutex_unlock(&writing->lock);
    bytes_free(&text);
}

void sink_write_items(struct file_sink *sink, int64_t count, int64_t item_bytes,
                      sink_formatter *format, const void *context) {
    /* Most parts then fit one call of `format`. */
    int64_t part_items = larger((int64_t)SINK_PART_BYTES * 3 / 4 / larger(item_bytes, 1), 1);
    struct item_writing writing = {.sink = sink,
                                   .count = sink->abandoned ? 0 : count,
                                   .part_items = part_items,
                                   .format = format,
                                   .context = context,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .turned = PTHREAD_COND_INITIALIZER};
    parallel_for(smaller(divide_up(count, part_items), smaller(parallel_threads(), MOST_WRITERS)),
                 write_parts, &writing);
}
