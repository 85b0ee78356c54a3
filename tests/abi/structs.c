/* A struct that has grown since the caller was built. */
#include "structs.h"

#include "fixtures.h"

struct grown {
    size_t size;
    int64_t first, added;
};

static const struct struct_type type = {"grown", sizeof(struct grown),
                                        offsetof(struct grown, added)};

TEST(a_field_that_the_caller_lacks_is_read_as_zero) {
    struct failure failure;
    struct struct_room room = {{[16] = 1}};
    const struct grown *read =
        struct_read(type, &(struct grown){type.first_size, 5, 6}, &room, &failure);
    ck_assert_mem_eq(read, (&(struct grown){type.size, 5, 0}), sizeof *read);
}

TEST(a_struct_of_the_current_size_is_not_copied) {
    struct failure failure;
    struct grown given = {type.size, 5, 6};
    ck_assert_ptr_eq(struct_read(type, &given, NULL, &failure), &given);
}

TEST(an_output_is_written_only_up_to_its_size) {
    struct grown output = {type.first_size, 0, -1};
    WRITE_STRUCT(&output, (&(struct grown){type.size, 5, 6}));
    ck_assert_mem_eq(&output, (&(struct grown){type.first_size, 5, -1}), sizeof output);
}

TEST(a_size_that_no_release_had_is_refused) {
    struct failure failure;
    ck_assert_int_eq(struct_check(type, &(struct grown){.size = 8}, &failure), AKD_BAD_ARGUMENT);
    ck_assert_int_eq(struct_check(type, &(struct grown){.size = 20}, &failure), AKD_BAD_ARGUMENT);
    ck_assert_str_eq(failure.message, "`size` is 20, but must be sizeof(grown), which is 24");
}
