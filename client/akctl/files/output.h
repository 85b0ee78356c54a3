/* Writes a result as text, .npy, raw binary or JSON. */
#ifndef AKCTL_OUTPUT_H
#define AKCTL_OUTPUT_H

#include "array.h"
#include "sink.h"
#include "source.h"

struct output_file {
    struct file_sink sink;
    enum format format;
    char separator; /* between the elements of a matrix's row, in text */
    /* The array that is being written, and how many of its elements have been. */
    struct element element;
    struct shape shape;
    int64_t count;
};

/* Opening comes before the work, so that a wrong path fails at once. `usual` is the format of a
 * file whose name does not give one. */
void output_open(struct output_file *output, const char *path, enum format usual,
                 const struct options *options);
/* The array in a type that NumPy has. Dies if there is none. */
struct array array_for_binary(struct array array);
void output_array(struct output_file *output, const struct array *array);
/* The same, a piece at a time. */
void output_start(struct output_file *output, struct element element, struct shape shape);
void output_add(struct output_file *output, const void *values, int64_t count);
/* Writes the last output, and puts all of them in place. `array` is NULL if the caller has written
 * it. */
void output_commit(struct output_file *output, const struct array *array);
/* The delimiter between cells, for a result that is always written in rows. */
static inline char output_delimiter(const struct output_file *output) {
    return (char)(output->separator == '\n' ? '\t' : output->separator);
}

/* A result in two parts, such as values and their indices. The first goes where -o says, and in
 * JSON both do. A part that goes nowhere has FORMAT_UNKNOWN. */
struct output_pair {
    struct output_file first, second;
};

/* `second_path` may be NULL. If it is "-" and there is no -o, the second part alone is printed. */
void output_pair_open(struct output_pair *pair, const char *second_path, enum format usual,
                      const struct options *options);
/* `first` is NULL if the caller has written it. `names` are for JSON. */
void output_pair_commit(struct output_pair *pair, const char *const names[2],
                        const struct array *first, const struct array *second);

#endif
