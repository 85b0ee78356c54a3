/* Built on the headers of 0.1, and run on today's library. Each struct ends where a forbidden page
 * starts, and its padding is not zero. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "akd.h"

static void *at_page_end(size_t size) {
    size_t page = (size_t)getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + page, page, PROT_NONE) != 0)
        abort();
    return memcpy(pages + page - size, &size, sizeof size);
}

#define DECLARE(type, name) type *name = at_page_end(sizeof(type))
#define SOIL_PADDING(name, last) \
    memset(&(name)->last + 1, 0xff, (size_t)((char *)((name) + 1) - (char *)(&(name)->last + 1)))

static void must(akd_status status) {
    if (status != AKD_OK) {
        fprintf(stderr, "%s\n", akd_last_error());
        exit(1);
    }
}

int main(void) {
    static const int32_t numbers[] = {3, 1, 2};
    akd_client *client;
    DECLARE(akd_options, options);
    options->device = "local";
    options->weight = 7;
    SOIL_PADDING(options, weight);
    must(akd_connect(options, &client));

    DECLARE(akd_put_args, put);
    put->name = "old";
    put->input = akd_vector(AKD_I32, numbers, 3);
    SOIL_PADDING(put, if_absent);
    must(akd_put(client, put));
    DECLARE(akd_named_array, named);
    must(akd_get(client, "old", named));

    int32_t sorted[3];
    DECLARE(akd_profile, profile);
    DECLARE(akd_sort_args, sort);
    sort->input = named->array;
    sort->profile = profile;
    sort->output = sorted;
    must(akd_sort(client, sort));
    printf("%d %d %d on %s\n", sorted[0], sorted[1], sorted[2], profile->device);

    int64_t sum;
    akd_accumulator *accumulator;
    DECLARE(akd_reduce_args, reduce);
    reduce->input.type = AKD_I32;
    reduce->profile = profile;
    must(akd_accumulator_open(client, reduce, &accumulator));
    must(akd_accumulator_add(accumulator, numbers, 3));
    must(akd_accumulator_result(accumulator, &sum));
    akd_accumulator_close(accumulator);

    DECLARE(akd_daemon_info, daemon);
    DECLARE(akd_inspect_args, inspect);
    inspect->daemon = daemon;
    SOIL_PADDING(inspect, history);
    must(akd_daemon_inspect(client, inspect));
    printf("%lld, beside %lld\n", (long long)sum, (long long)daemon->pid);
    akd_close(client);
}
