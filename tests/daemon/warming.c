/* Touching a workspace's new pages in steps of their own. */
#include <sys/mman.h>

#include "fixtures.h"
#include "pages.h"
#include "workspace.h"

static bool is_resident(const char *memory, size_t huge_page) {
    unsigned char state = 0;
    ck_assert_int_eq(mincore((char *)memory + huge_page * HUGE_PAGE_BYTES, 1, &state), 0);
    return state & 1;
}

static int64_t warm(struct workspace *workspace) {
    int64_t count = workspace_count_cold_pages(workspace);
    for (int64_t index = 0; index < count; index++)
        workspace_warm_page(workspace, index);
    return count;
}

TEST(each_page_that_is_taken_is_warmed_once_and_keeps_its_bytes) {
    struct failure failure;
    struct block_pool pool;
    static struct workspace outer, inner;
    block_pool_init(&pool, SIZE_MAX);
    workspace_init(&outer, &pool);
    workspace_init(&inner, &pool);
    outer.inner = &inner;
    /* It leaves room for AddressSanitizer's red zone. */
    const size_t spare = 4096;
    char *first = workspace_take(&outer, 4 * HUGE_PAGE_BYTES - spare, &failure);
    char *second = workspace_take(&inner, 2 * HUGE_PAGE_BYTES - spare, &failure);
    first[0] = 7;
    ck_assert(!is_resident(first, 3) && !is_resident(second, 1));
    ck_assert_int_eq(warm(&outer), 6);
    ck_assert_int_eq(first[0], 7);
    /* From Linux 5.14. */
    if (madvise(first, 1, MADV_POPULATE_WRITE) == 0)
        ck_assert(is_resident(first, 1) && is_resident(first, 3) && is_resident(second, 1));
    ck_assert_int_eq(warm(&outer), 0);

    workspace_release(&inner);
    workspace_release(&outer);
    workspace_init(&outer, &pool);
    ck_assert_ptr_eq(workspace_take(&outer, 3 * HUGE_PAGE_BYTES, &failure), first);
    ck_assert_int_eq(warm(&outer), 0);
    workspace_release(&outer);
    block_pool_trim(&pool);
}

/* With one thread, warming has none to spare. */
TEST_EACH(a_shared_daemons_first_large_job_is_right_or_times_out_cleanly, 2) {
    enum {
        COUNT = 1 << 21
    };
    struct test_daemon daemon = daemon_prepare();
    daemon.pid = daemon_spawn(&daemon, "--threads", _i ? "3" : "1", NULL);
    daemon_await(&daemon);
    akd_client *client = daemon_client(&daemon, "cpu"), *other = daemon_client(&daemon, "cpu");
    ck_assert(sorts_rightly(other, 5000, 1));
    uint32_t *keys = shared_keys(client, COUNT);
    akd_sort_args args = sort_args(keys, COUNT, keys);
    akd_status status;
    for (args.timeout = 1e-3; (status = akd_sort(client, &args)) == AKD_TIMED_OUT;)
        args.timeout *= 2;
    ck_assert(status == AKD_OK && is_counting(keys, COUNT));
    akd_close(client);
    akd_close(other);
    daemon_finish(&daemon);
}
