#include "output.h"

#include <string.h>

#include "npy.h"
#include "report.h"
#include "text/print.h"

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

static void write_text(struct output_file *output, const struct array *array) {
    struct file_sink *sink = &output->sink;
    const struct shape *shape = &array->shape;
    int64_t width = shape->rank > 1 ? shape->lengths[shape->rank - 1] : 1;
    int64_t size = size_of(array->element.type), column = 0;
    const char *value = array->data;
    for (int64_t left = shape_count(shape); left > 0 && !sink->abandoned; left--, value += size) {
        char *end = print_element(sink_reserve(sink, PRINT_BYTES + 1), &array->element, value);
        column = column + 1 == width ? 0 : column + 1;
        *end++ = (char)(column ? output->separator : '\n');
        sink_advance(sink, end);
    }
}

/* JSON has no NaN, which becomes null, and no infinities or dates, which become strings. */
static void write_json_element(struct file_sink *sink, const struct element *element,
                               const void *value) {
    char text[PRINT_BYTES + 1];
    *print_element(text, element, value) = '\0';
    bool missing = strcmp(text, "nan") == 0 || strcmp(text, "NaT") == 0;
    bool string =
        strstr(text, "inf") || (element->type == AKD_TIME && element->meaning >= TIME_DATE);
    char *end = sink_reserve(sink, sizeof text + 2);
    if (missing)
        end = stpcpy(end, "null");
    else if (string)
        end = stpcpy(stpcpy(stpcpy(end, "\""), text), "\"");
    else
        end = stpcpy(end, text);
    sink_advance(sink, end);
}

static const char *write_json(struct file_sink *sink, const struct array *array, int axis,
                              const char *value) {
    if (axis == array->shape.rank) {
        write_json_element(sink, &array->element, value);
        return value + size_of(array->element.type);
    }
    sink_write(sink, "[", 1);
    for (int64_t at = 0; at < array->shape.lengths[axis] && !sink->abandoned; at++) {
        sink_write(sink, ", ", at ? 2 : 0);
        value = write_json(sink, array, axis + 1, value);
    }
    sink_write(sink, "]", 1);
    return value;
}

struct array array_for_binary(struct array array) {
    int64_t count = shape_count(&array.shape);
    if (array.element.type == AKD_TIME && array.element.meaning == TIME_INTEGER) {
        for (int64_t at = 0; at < count; at++)
            if (((const int64_t *)array.data)[at] == NOT_A_TIME)
                die("no binary type holds both missing values and integers past 2^53: write text, "
                    "or give --dtype f64 to round them");
        array.element.type = AKD_I64;
    }
    return array;
}

static void write_binary(struct output_file *output, struct array array) {
    int64_t count = shape_count(&array.shape);
    char header[NPY_WRITTEN_BYTES];
    if (output->format == FORMAT_NPY)
        sink_write(&output->sink, header, npy_format_header(header, &array));
    sink_write(&output->sink, array.data, (size_t)(count * size_of(array.element.type)));
}

static void output_array(struct output_file *output, const struct array *array) {
    if (output->format == FORMAT_TEXT) {
        write_text(output, array);
    } else if (output->format == FORMAT_JSON) {
        write_json(&output->sink, array, 0, array->data);
        sink_write(&output->sink, "\n", 1);
    } else {
        write_binary(output, array_for_binary(*array));
    }
}

void output_commit(struct output_file *output, const struct array *array) {
    if (array)
        output_array(output, array);
    sink_finish(&output->sink);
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
            write_json(sink, part ? second : first, 0, (part ? second : first)->data);
        }
        sink_print(sink, "}\n");
    } else if (first && pair->first.format) {
        output_array(&pair->first, first);
    }
    if (pair->first.format)
        sink_finish(sink);
    if (pair->second.format)
        output_commit(&pair->second, second);
    else
        sink_commit_all();
}
