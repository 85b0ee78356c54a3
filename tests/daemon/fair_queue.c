#include "workers/fair_queue.h"

#include "test.h"

enum {
    HEAVY_USER = 9
};

struct counted {
    struct fair_entry entry;
    int64_t step_ns, served_ns;
};

static bool always(struct fair_entry *entry) {
    return entry != NULL;
}

static void add(struct fair_share *root, struct counted *counted, uint64_t user, uint64_t client,
                int64_t step_ns) {
    *counted = (struct counted){.step_ns = step_ns};
    const struct share_name path[SHARE_DEPTH] = {
        {user, user == HEAVY_USER ? 300 : 100}, {client, 100}, {0, 100}};
    ck_assert(fair_queue_add(root, path, &counted->entry));
}

static void serve(struct fair_share *root, int64_t total_ns) {
    while (total_ns > 0) {
        struct counted *picked = (struct counted *)fair_queue_pick(root, always);
        picked->served_ns += picked->step_ns;
        total_ns -= picked->step_ns;
        fair_queue_charge(&picked->entry, picked->step_ns);
    }
}

static void remove_all(struct fair_share *root, struct counted *entries, size_t count) {
    for (size_t at = 0; at < count; at++)
        fair_queue_remove(&entries[at].entry);
    ck_assert(fair_queue_is_empty(root));
}

TEST(time_is_shared_between_users_and_then_their_clients_whatever_they_queue) {
    struct fair_share root;
    struct counted entries[103];
    fair_queue_init(&root);
    add(&root, &entries[0], 1, 1, 1);
    add(&root, &entries[1], 2, 2, 2);
    for (size_t at = 2; at < COUNT_OF(entries); at++)
        add(&root, &entries[at], 2, 3, 10);
    serve(&root, 40000);
    ck_assert_int_eq((entries[0].served_ns + 50) / 100, 200);
    ck_assert_int_eq((entries[1].served_ns + 50) / 100, 100);
    ck_assert_int_eq((entries[2].served_ns + 50) / 100, 100);
    remove_all(&root, entries, COUNT_OF(entries));
}

TEST(a_newcomer_has_nothing_saved_up) {
    struct fair_share root;
    struct counted entries[2];
    fair_queue_init(&root);
    add(&root, &entries[0], 1, 1, 1);
    serve(&root, 1000);
    add(&root, &entries[1], 1, 2, 1);
    serve(&root, 100);
    ck_assert_int_eq(entries[1].served_ns, 50);
    remove_all(&root, entries, COUNT_OF(entries));
}

TEST(time_is_in_proportion_to_weight) {
    struct fair_share root;
    struct counted entries[2];
    fair_queue_init(&root);
    add(&root, &entries[0], 1, 1, 300);
    add(&root, &entries[1], HEAVY_USER, 2, 300);
    serve(&root, 400 * 300);
    ck_assert_int_eq(entries[1].served_ns, 300 * 300);
    remove_all(&root, entries, COUNT_OF(entries));
}
