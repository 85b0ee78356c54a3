#include "output.h"

#include <string.h>

#include "items.h"
#include "npy.h"
#include "report.h"
#include "text/print.h"

enum {
    USUAL_TEXT_BYTES = 20 /* of an element: a float's */
};

static enum format find_format(const struct output_file *output, const char *path,
                               enum format usual, const struct options *options) {
    static const char *const foreign[] = {"npz",  "gz", "bz2",     "xz", "zst", "zip",        "xls",
                                          "xlsx", "pt", "parquet", "h5", "pkl", "safetensors"};
    enum format named = format_of_path(path);
    if (named || options->output_format)
        return named ? named : options->output_format;
    for (size_t at = 0; at < COUNT_OF(foreign); at++)
        if (strcasecmp(path_extension(path), foreign[at]) == 0)
            die_of_usage("cannot write .%s files: name a .npy, .raw, .txt, .csv or .json file",
                         foreign[at]);
    if (options->json && !options->profile)
        return FORMAT_JSON;
    return *output->sink.temporary ? usual : FORMAT_TEXT;
}

static void open_one(struct output_file *output, const char *path, enum format usual,
                     const struct options *options) {
    path = path ? path : "-";
    sink_open(&output->sink, path);
    output->format = find_format(output, path, usual, options);
    if (options->output_format && options->output_format != output->format)
        die_of_usage("--output-format disagrees with the extension of %s", path);
    if (output->sink.is_terminal && (output->format == FORMAT_NPY || output->format == FORMAT_RAW))
        die_of_usage("binary output cannot go to a terminal: give -o, or a pipe");
    output->separator = (char)(strcasecmp(path_extension(path), "csv") == 0   ? ','
                               : strcasecmp(path_extension(path), "tsv") == 0 ? '\t'
                                                                              : '\n');
}

/* `format` is that of the output which --json is for. */
static void check_json(enum format format, const struct options *options) {
    if (options->json && !options->profile && format != FORMAT_JSON)
        die_of_usage("--json disagrees with the output's extension");
}

void output_open(struct output_file *output, const char *path, enum format usual,
                 const struct options *options) {
    open_one(output, path, usual, options);
    check_json(output->format, options);
}

/* Some elements of the output's array. */
struct element_writing {
    const struct output_file *output;
    const char *values;
    struct shape shape; /* up to the first axis that is empty */
    bool is_empty;      /* JSON then has [] in place of each element */
};

static int64_t format_text(const void *context, int64_t at, int64_t end, struct bytes *text) {
    const struct element_writing *writing = context;
    const struct output_file *output = writing->output;
    const struct shape *shape = &writing->shape;
    int64_t width = shape->rank > 1 ? shape->lengths[shape->rank - 1] : 1;
    int64_t size = size_of(output->element.type), column = (output->count + at) % width;
    for (; at < end && text->length < SINK_PART_BYTES; at++) {
        char *next = print_element(bytes_reserve(text, PRINT_BYTES + 1), &output->element,
                                   writing->values + at * size);
        column = column + 1 == width ? 0 : column + 1;
        *next++ = (char)(column ? output->separator : '\n');
        text->length = (size_t)(next - text->data);
    }
    return at;
}

/* Writes a bracket for each list that starts at that index, and so for each that ends before it. */
static char *print_brackets(char *text, const struct shape *shape, int64_t index, char bracket) {
    for (int axis = shape->rank; axis-- > 0 && index % shape->lengths[axis] == 0;) {
        index /= shape->lengths[axis];
        *text++ = bracket;
    }
    return text;
}

static int64_t format_json(const void *context, int64_t at, int64_t end, struct bytes *text) {
    const struct element_writing *writing = context;
    const struct element *element = &writing->output->element;
    for (; at < end && text->length < SINK_PART_BYTES; at++) {
        int64_t index = writing->output->count + at;
        char *next =
            stpcpy(bytes_reserve(text, (size_t)2 * (PRINT_BYTES + MAX_RANK)), index ? ", " : "");
        next = print_brackets(next, &writing->shape, index, '[');
        next =
            writing->is_empty
                ? stpcpy(next, "[]")
                : print_json_element(next, element, writing->values + at * size_of(element->type));
        text->length = (size_t)(print_brackets(next, &writing->shape, index + 1, ']') - text->data);
    }
    return at;
}

static bool is_gapped_integer(struct element element) {
    return element.type == AKD_TIME && element.meaning == TIME_INTEGER;
}

struct array array_for_binary(struct array array) {
    int64_t count = shape_count(&array.shape);
    if (is_gapped_integer(array.element)) {
        for (int64_t at = 0; at < count; at++)
            if (((const int64_t *)array.data)[at] == NOT_A_TIME)
                die("no binary type holds both missing values and integers past 2^53: write text, "
                    "or give --dtype f64 to round them");
        array.element.type = AKD_I64;
    }
    return array;
}

void output_start(struct output_file *output, struct element element, struct shape shape) {
    output->element = element;
    output->shape = shape;
    output->count = 0;
    if (output->format == FORMAT_NPY) {
        char header[NPY_WRITTEN_BYTES];
        element.type = is_gapped_integer(element) ? AKD_I64 : element.type;
        sink_write(&output->sink, header,
                   npy_format_header(header, &(struct array){element, shape, NULL}));
    }
    if (output->format != FORMAT_JSON || shape_count(&shape) > 0)
        return;
    for (shape.rank = 0; shape.lengths[shape.rank] > 0;)
        shape.rank++;
    sink_write_items(&output->sink, shape_count(&shape), USUAL_TEXT_BYTES, format_json,
                     &(struct element_writing){output, NULL, shape, true});
}

void output_add(struct output_file *output, const void *values, int64_t count) {
    if (output->format == FORMAT_TEXT || output->format == FORMAT_JSON) {
        sink_write_items(&output->sink, count, USUAL_TEXT_BYTES,
                         output->format == FORMAT_TEXT ? format_text : format_json,
                         &(struct element_writing){output, values, output->shape, false});
    } else {
        array_for_binary((struct array){output->element, vector_shape(count), values});
        sink_write(&output->sink, values, (size_t)(count * size_of(output->element.type)));
    }
    output->count += count;
}

void output_array(struct output_file *output, const struct array *array) {
    output_start(output, array->element, array->shape);
    output_add(output, array->data, shape_count(&array->shape));
}

static void finish(struct output_file *output) {
    if (output->format == FORMAT_JSON)
        sink_print(&output->sink, "\n");
    sink_finish(&output->sink);
}

void output_commit(struct output_file *output, const struct array *array) {
    if (array)
        output_array(output, array);
    finish(output);
    sink_commit_all();
}

void output_pair_open(struct output_pair *pair, const char *second_path, enum format usual,
                      const struct options *options) {
    pair->first.format = pair->second.format = FORMAT_UNKNOWN;
    bool replaces_first =
        second_path && is_standard_stream(second_path) && is_standard_stream(options->output);
    if (!replaces_first)
        open_one(&pair->first, options->output, usual, options);
    if (second_path)
        open_one(&pair->second, second_path, usual, options);
    check_json(pair->second.format == FORMAT_JSON ? FORMAT_JSON : pair->first.format, options);
}

void output_pair_commit(struct output_pair *pair, const char *const names[2],
                        const struct array *first, const struct array *second) {
    struct file_sink *sink = &pair->first.sink;
    if (first && pair->first.format == FORMAT_JSON) {
        for (int part = 0; part < 2; part++) {
            sink_print(sink, part ? ", \"" : "{\"");
            sink_print(sink, names[part]);
            sink_print(sink, "\": ");
            output_array(&pair->first, part ? second : first);
        }
        sink_print(sink, "}");
    } else if (first && pair->first.format) {
        output_array(&pair->first, first);
    }
    if (pair->first.format)
        finish(&pair->first);
    if (pair->second.format)
        output_commit(&pair->second, second);
    else
        sink_commit_all();
}
