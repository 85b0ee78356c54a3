#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "skip.h"
#include "test.h"

/* Only a hang takes this long, even under a sanitizer on a busy machine. */
enum {
    TIMEOUT_SECONDS = 600
};

static Suite *suite;
/* Shared with each test's process. */
static bool *has_skipped;

void test_register(const char *name, const TTest *test, int repeats) {
    if (!suite)
        suite = suite_create("akd");
    TCase *group = tcase_create(name);
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_loop_test(group, test, 0, repeats);
    suite_add_tcase(suite, group);
}

void skip_part(const char *need) {
    print_skip(tcase_name(), need);
    *has_skipped = true;
}

void skip_unless(bool condition, const char *need) {
    if (condition)
        return;
    skip_part(need);
    _exit(0);
}

int main(void) {
    has_skipped = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (has_skipped == MAP_FAILED)
        return 1;
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int wrong = srunner_ntests_run(runner) == 0 || srunner_ntests_failed(runner) > 0;
    srunner_free(runner);
    return wrong ? 1 : *has_skipped ? EXIT_SKIPPED : 0;
}
