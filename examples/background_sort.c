/* Sorts three arrays in place in the daemon, with no copy, and waits as an event loop would. */
#include <akd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ARRAYS = 3
};

struct keys {
    int64_t count;
    uint32_t *elements, median;
};

static void require(akd_status status) {
    if (status != AKD_OK) {
        fprintf(stderr, "%s\n", akd_last_error());
        exit(1);
    }
}

static void start_sorting(akd_client *client, struct keys *keys) {
    void *memory;
    require(akd_alloc(client, (size_t)keys->count * sizeof(uint32_t), &memory));
    keys->elements = memory;
    for (int64_t at = 0; at < keys->count; at++)
        keys->elements[at] = (uint32_t)(at * 7919 % keys->count);

    akd_job *job;
    akd_sort_args args = {.size = sizeof args,
                          .device = "cpu",
                          .input = akd_vector(AKD_U32, keys->elements, keys->count),
                          .output = keys->elements};
    require(akd_submit_sort(client, &args, &job));
    require(akd_watch(job, keys));
}

int main(void) {
    akd_client *client;
    require(akd_connect(NULL, &client));
    struct pollfd events = {.events = POLLIN};
    require(akd_event_descriptor(client, &events.fd));

    struct keys arrays[ARRAYS] = {{.count = 1000000}, {.count = 1000}, {.count = 50000}};
    for (int at = 0; at < ARRAYS; at++)
        start_sorting(client, &arrays[at]);

    for (int running = ARRAYS; running > 0;) {
        poll(&events, 1, -1);
        void *context;
        for (akd_job *job; (job = akd_next_ended(client, &context)); running--) {
            require(akd_wait(job, 0));
            struct keys *keys = context;
            keys->median = keys->elements[keys->count / 2];
            akd_free(client, keys->elements);
        }
    }

    printf("%u %u %u\n", arrays[0].median, arrays[1].median, arrays[2].median);
    akd_close(client);
    return 0;
}
