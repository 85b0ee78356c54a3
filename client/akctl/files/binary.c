#include "binary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "report.h"
#include "simd/gather/strided_copy.h"

/* How much of a mapped file is read before its pages are let go. */
#define MAPPED_BYTES (INT64_C(64) << 20)

/* Dies unless the array's data, of which there are `bytes` in all, is of the right size. */
static void check_size(const struct binary_reader *binary, int64_t bytes) {
    const char *name = binary->source->name;
    akd_type type = binary->header.element.type;
    int64_t expected = binary->count * size_of(type);
    if (binary->source->format == FORMAT_RAW && bytes % size_of(type))
        die("%s has %" PRId64 " bytes, which is not a whole number of %s elements", name, bytes,
            akd_type_name(type));
    if (binary->count != UNKNOWN_LENGTH && bytes < expected)
        die("%s is truncated: it should have %" PRId64 " bytes of data, but has %" PRId64, name,
            expected, bytes);
    if (binary->count != UNKNOWN_LENGTH && bytes > expected)
        die("%s goes on past its %" PRId64 " bytes of data: it may hold more than one array", name,
            expected);
}

static void read_header(struct binary_reader *binary, akd_type wanted) {
    struct file_source *source = binary->source;
    struct npy_header *header = &binary->header;
    const char *problem = npy_parse_header(source->window.data, source->window.length, header);
    if (problem) {
        source_fill(source, header->bytes);
        problem = npy_parse_header(source->window.data, source->window.length, header);
    }
    if (problem)
        die("cannot read %s: %s", source->name, problem);
    source_advance(source, header->bytes);
    /* NumPy has no bf16, so its bits are saved under other names. */
    if (wanted == AKD_BF16 && (header->element.type == AKD_U16 || header->element.type == AKD_I16))
        header->element.type = AKD_BF16;
    if (header->opaque && wanted != AKD_BF16)
        die("%s holds 2-byte elements of no stated type: if they are bf16, give --dtype bf16",
            source->name);
    if (wanted && wanted != header->element.type)
        die("%s holds %s, but --dtype is %s; for the type of a sum, give --result-type",
            source->name, akd_type_name(header->element.type), akd_type_name(wanted));
}

void binary_open(struct binary_reader *binary, struct file_source *source,
                 const struct options *options) {
    *binary = (struct binary_reader){.source = source};
    struct npy_header *header = &binary->header;
    if (source->format == FORMAT_NPY) {
        read_header(binary, options->type);
    } else {
        header->element.type = options->type;
        header->shape = vector_shape(
            source->size < 0 ? UNKNOWN_LENGTH : source_remaining(source) / size_of(options->type));
    }
    binary->count = shape_count(&header->shape);
    if (source->size >= 0)
        check_size(binary, source_remaining(source));
    header->fortran_order &= header->shape.rank > 1 && binary->count > 0;
    if (header->fortran_order)
        binary_make_seekable(binary);
}

void binary_close(struct binary_reader *binary) {
    if (binary->mapping)
        munmap(binary->mapping, (size_t)binary->source->size);
}

void binary_make_seekable(struct binary_reader *binary) {
    struct file_source *source = binary->source;
    if (binary->mapping)
        return;
    source_make_seekable(source);
    check_size(binary, source_remaining(source));
    binary->mapping =
        mmap(NULL, (size_t)source->size, PROT_READ, MAP_SHARED, source->descriptor, 0);
    if (binary->mapping == MAP_FAILED)
        die("cannot map %s: %s", source->name, strerror(errno));
    binary->elements = binary->mapping + source->size - source_remaining(source);
}

void binary_seek(struct binary_reader *binary, int64_t element) {
    binary->next = element;
}

/* The pages stay in the kernel's cache, but no longer count as this process's memory. */
static void release_passed_pages(struct binary_reader *binary) {
    int64_t distance = llabs(binary->next - binary->released_at);
    if (binary->mapping && distance * size_of(binary->header.element.type) > MAPPED_BYTES) {
        madvise(binary->mapping, (size_t)binary->source->size, MADV_DONTNEED);
        binary->released_at = binary->next;
    }
}

/* Where Fortran order keeps the element that C order has at `index`. */
static int64_t fortran_index(const struct shape *shape, int64_t index) {
    int64_t place = 0;
    for (int axis = shape->rank; axis-- > 0; index /= shape->lengths[axis])
        place = place * shape->lengths[axis] + index % shape->lengths[axis];
    return place;
}

static void transpose(const struct binary_reader *binary, char *destination, int64_t count) {
    const struct shape *shape = &binary->header.shape;
    int64_t size = size_of(binary->header.element.type);
    int64_t width = shape->lengths[shape->rank - 1], stride = binary->count / width;
    int64_t height = shape->lengths[shape->rank - 2];
    for (int64_t at = binary->next, end = at + count; at < end;) {
        int64_t columns = smaller(width - at % width, end - at);
        int64_t rows =
            columns == width ? smaller(height - at / width % height, (end - at) / width) : 1;
        const struct copy_axis axes[] = {{rows, columns * size, stride / height * size},
                                         {columns, size, stride * size}};
        strided_copy(destination, binary->elements + fortran_index(shape, at) * size, axes, 2,
                     size);
        at += rows * columns;
        destination += rows * columns * size;
    }
}

static int64_t read_in_order(struct binary_reader *binary, void *destination, int64_t count) {
    struct file_source *source = binary->source;
    int64_t size = size_of(binary->header.element.type);
    int64_t bytes = (int64_t)source_read(source, destination, (size_t)(count * size));
    if (bytes < count * size || binary->next + count == binary->count) {
        source_fill(source, 1);
        check_size(binary, binary->next * size + bytes + (int64_t)source->window.length);
    }
    return bytes / size;
}

int64_t binary_read(struct binary_reader *binary, void *destination, int64_t count) {
    int64_t size = size_of(binary->header.element.type);
    if (binary->count != UNKNOWN_LENGTH)
        count = smaller(count, binary->count - binary->next);
    if (!binary->mapping)
        count = read_in_order(binary, destination, count);
    else if (binary->header.fortran_order)
        transpose(binary, destination, count);
    else
        memcpy(destination, binary->elements + binary->next * size, (size_t)(count * size));
    npy_make_native(&binary->header, destination, count);
    if (binary->header.element.type == AKD_BOOL)
        for (uint8_t *at = destination, *end = at + count; at < end; at++)
            *at = *at != 0;
    binary->next += count;
    release_passed_pages(binary);
    return count;
}

struct rows rows_along(const struct shape *shape, int64_t axis) {
    if (axis == NOT_GIVEN)
        return (struct rows){1, shape_count(shape), 1, -1};
    if (axis < -shape->rank || axis >= shape->rank)
        die("--axis is %" PRId64 ", but the input has %d ax%ss", axis, shape->rank,
            shape->rank == 1 ? "i" : "e");
    struct rows rows = {
        .outer = 1, .inner = 1, .axis = (int)(axis < 0 ? axis + shape->rank : axis)};
    rows.length = shape->lengths[rows.axis];
    for (int other = 0; other < shape->rank; other++)
        if (other != rows.axis)
            *(other < rows.axis ? &rows.outer : &rows.inner) *= shape->lengths[other];
    return rows;
}

akd_array rows_array(const struct rows *rows, akd_type type, const void *data) {
    return (akd_array){
        .data = data, .type = type, .rank = 3, .shape = {rows->outer, rows->length, rows->inner}};
}

struct shape rows_result_shape(const struct rows *rows, const struct shape *input, int64_t length) {
    if (rows->axis < 0)
        return length == NO_AXIS ? (struct shape){0} : vector_shape(length);
    struct shape shape = {0};
    for (int axis = 0; axis < input->rank; axis++)
        if (axis != rows->axis || length != NO_AXIS)
            shape.lengths[shape.rank++] = axis == rows->axis ? length : input->lengths[axis];
    return shape;
}
