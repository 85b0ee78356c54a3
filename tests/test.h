/* Check, with tests that list themselves. Each runs in a process of its own.
 *
 *     TEST(a_sum_of_nothing_is_zero) { ck_assert_int_eq(...); }
 *     TEST_EACH(every_type_sorts, 13) { ... _i ... }
 *
 * CK_RUN_CASE=name runs one, and CK_FORK=no lets a debugger follow it. */
#ifndef AKD_TEST_H
#define AKD_TEST_H

#include <stdbool.h>
#include <stdlib.h>

/* Check has an old macro of this name, and so has failure.h. */
#pragma push_macro("fail")
#include <check.h>
#undef fail
#pragma pop_macro("fail")

void test_register(const char *name, const TTest *test, int repeats);

/* These report that the test needs what the machine lacks, such as "root". The first also ends the
 * test. CI fails on a need that scripts/skips.py does not expect. */
void skip_unless(bool condition, const char *need);
void skip_part(const char *need);

/* Whether to run the longer form of a test, which CI has no time for. */
static inline bool is_thorough(void) {
    return getenv("AKD_TEST_THOROUGH");
}

#define TEST_EACH(name, repeats)                                     \
    static void name(int _i);                                        \
    __attribute__((constructor)) static void register_##name(void) { \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        test_register(#name, &test, (int)(repeats));                 \
    }                                                                \
    static void name(int _i __attribute__((unused)))

#define TEST(name) TEST_EACH(name, 1)

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define assert_contains(text, part) \
    ck_assert_msg(strstr(text, part), "\"%s\" does not hold \"%s\"", text, part)

#endif
