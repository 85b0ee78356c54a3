/* One of a command's inputs, whole: FILE, FILE:COLUMN, - for standard input, or @NAME for a named
 * array. It must not move once it is open. */
#ifndef AKCTL_OPERAND_H
#define AKCTL_OPERAND_H

#include "input.h"

struct command_operand {
    const char *name;
    enum format format; /* a named array's is FORMAT_NPY */
    struct array array; /* once it is loaded */
    struct options options;

    char *path;
    struct file_source source;
    struct loaded_input input;
    const void *mapping; /* of a named array */
    struct bytes converted;
};

/* `word` may be NULL, for standard input. */
void operand_open(struct command_operand *operand, const char *word, const struct options *options);
/* Once all of a command's operands are open, dies if an option applies to none of them. */
void operands_check_options(const struct options *options);
void operand_load(struct command_operand *operand, struct akctl_session *session);
void operand_close(struct command_operand *operand, struct akctl_session *session);

/* Room for a copy of the array in another type, which the caller fills from the old data. */
void *operand_replace(struct command_operand *operand, struct element element);
bool operand_has_integers_with_gaps(const struct command_operand *operand);
/* Makes such an array, or one of durations, i64. As f64, a total would be rounded. */
void operand_fill_gaps(struct command_operand *operand, int64_t identity);
/* Dies unless the elements are numbers that can be computed with. */
void require_numbers(const struct element *element, const char *name);

/* A long double holds any type's values exactly. NaT is NaN. */
long double element_value(const struct array *array, int64_t index);
/* As NumPy writes it: (3, 4). It lasts to the end of the block. */
enum {
    SHAPE_TEXT_SIZE = 256
};
#define SHAPE_TEXT(shape) shape_text((char[SHAPE_TEXT_SIZE]){0}, shape)
const char *shape_text(char text[SHAPE_TEXT_SIZE], const struct shape *shape);
/* Dies if it has more axes than libakd takes. */
akd_array array_for_job(const struct array *array, const char *name);
/* The caller gives its data to akd_free. */
struct array map_named_array(struct akctl_session *session, const char *name);

#endif
