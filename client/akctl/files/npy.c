/* After its prefix, a header is a Python literal, such as
 * {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), } */
#include "npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define LONGEST_HEADER ((size_t)1 << 20)

static const char *const codes[] = {
    [AKD_BOOL] = "b1", [AKD_U8] = "u1",  [AKD_I8] = "i1",  [AKD_U16] = "u2", [AKD_I16] = "i2",
    [AKD_U32] = "u4",  [AKD_I32] = "i4", [AKD_U64] = "u8", [AKD_I64] = "i8", [AKD_F16] = "f2",
    [AKD_BF16] = "V2", [AKD_F32] = "f4", [AKD_F64] = "f8"};

/* What else numpy.dtype() takes for each type, with a space after each name. A C long has 64 bits
 * wherever akd runs. */
static const char *const aliases[] = {[AKD_BOOL] = "? bool bool_ ",
                                      [AKD_U8] = "B uint8 ubyte ",
                                      [AKD_I8] = "b int8 byte ",
                                      [AKD_U16] = "H uint16 ushort ",
                                      [AKD_I16] = "h int16 short ",
                                      [AKD_U32] = "I uint32 uintc ",
                                      [AKD_I32] = "i int32 intc ",
                                      [AKD_U64] = "L Q N P uint64 uint uintp ulong ulonglong ",
                                      [AKD_I64] = "l q n p int64 int int_ intp long longlong ",
                                      [AKD_F16] = "e float16 half ",
                                      [AKD_BF16] = "",
                                      [AKD_F32] = "f float32 single ",
                                      [AKD_F64] = "d float64 double float "};

static const char malformed[] = "its .npy header is malformed";

struct npy_cursor {
    const char *at, *end;
};

static void skip_spaces(struct npy_cursor *cursor) {
    while (cursor->at < cursor->end && isspace((unsigned char)*cursor->at))
        cursor->at++;
}

static bool take(struct npy_cursor *cursor, const char *word) {
    skip_spaces(cursor);
    size_t length = strlen(word);
    bool found = (size_t)(cursor->end - cursor->at) >= length && !memcmp(cursor->at, word, length);
    cursor->at += found ? length : 0;
    return found;
}

static bool equals(struct npy_cursor text, const char *word) {
    return take(&text, word) && text.at == text.end;
}

static bool is_among(struct npy_cursor text, const char *names) {
    size_t length = (size_t)(text.end - text.at);
    for (; *names; names += strcspn(names, " ") + 1)
        if (strcspn(names, " ") == length && memcmp(names, text.at, length) == 0)
            return true;
    return false;
}

static bool take_string(struct npy_cursor *cursor, struct npy_cursor *text) {
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    *text = (struct npy_cursor){
        cursor->at, memchr(cursor->at, cursor->at[-1], (size_t)(cursor->end - cursor->at))};
    if (text->end)
        cursor->at = text->end + 1;
    return text->end;
}

static bool take_count(struct npy_cursor *cursor, int64_t *count) {
    skip_spaces(cursor);
    const char *start = cursor->at;
    for (*count = 0; cursor->at < cursor->end && isdigit((unsigned char)*cursor->at); cursor->at++)
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, *cursor->at - '0', count))
            return false;
    return cursor->at > start;
}

/* What follows "M8" or "m8": nothing, or the likes of [ns] and [15m]. */
static const char *parse_time_unit(struct npy_cursor text, struct element *element) {
    element->multiple = 1;
    if (text.at == text.end)
        return NULL;
    int64_t multiple;
    if (!take(&text, "[") || *--text.end != ']')
        return malformed;
    if (take_count(&text, &multiple) && multiple > 0 && multiple <= INT32_MAX)
        element->multiple = (int32_t)multiple;
    else if (text.at[-1] != '[')
        return malformed;
    for (element->unit = UNIT_YEARS; element->unit < UNIT_COUNT; element->unit++)
        if (equals(text, time_unit_name(element->unit)))
            return NULL;
    return "its unit of time is unknown";
}

const char *npy_parse_type(const char *name, size_t length, struct npy_header *header) {
    struct npy_cursor text = {name, name + length};
    if (text.at < text.end && *text.at && strchr("<>|=", *text.at)) {
        header->swapped = strchr("<>", *text.at) && *text.at != NATIVE_ORDER;
        text.at++;
    }
    for (akd_type type = AKD_BOOL; type <= AKD_F64; type++)
        if (equals(text, codes[type]) || is_among(text, aliases[type])) {
            header->element.type = type;
            header->opaque = type == AKD_BF16;
            return NULL;
        }
    bool is_date = take(&text, "M8") || take(&text, "datetime64");
    if (is_date || take(&text, "m8") || take(&text, "timedelta64")) {
        header->element.type = AKD_TIME;
        header->element.meaning = is_date ? TIME_DATE : TIME_DURATION;
        return parse_time_unit(text, &header->element);
    }
    if (take(&text, "O") || take(&text, "object"))
        return "it is an object array: convert it to numbers with astype()";
    if (take(&text, "U") || take(&text, "S") || is_among(text, "c str bytes "))
        return "it holds strings, not numbers";
    if (take(&text, "c") || is_among(text, "F D G "))
        return "it holds complex numbers, which akd does not take";
    return "its dtype is not bool, an integer or float of up to 64 bits, a date or a duration";
}

static const char *parse_type(struct npy_cursor *cursor, struct npy_header *header) {
    struct npy_cursor text;
    if (take(cursor, "["))
        return "it is a structured array: save the one field that you want";
    if (!take_string(cursor, &text))
        return malformed;
    return npy_parse_type(text.at, (size_t)(text.end - text.at), header);
}

static const char *parse_shape(struct npy_cursor *cursor, struct shape *shape) {
    if (!take(cursor, "("))
        return malformed;
    int64_t bytes = sizeof(int64_t);
    for (bool more = true; !take(cursor, ")"); more = take(cursor, ",")) {
        int64_t length;
        if (!more || !take_count(cursor, &length))
            return "the shape in its .npy header is malformed";
        if (shape->rank == MAX_RANK)
            return "it has more than 64 dimensions";
        take(cursor, "L"); /* from Python 2 */
        if (__builtin_mul_overflow(bytes, larger(length, 1), &bytes))
            return "the shape in its .npy header is too large";
        shape->lengths[shape->rank++] = length;
    }
    return NULL;
}

static const char *parse_order(struct npy_cursor *cursor, bool *fortran_order) {
    *fortran_order = take(cursor, "True");
    return *fortran_order || take(cursor, "False") ? NULL : malformed;
}

static const char *parse_dictionary(struct npy_cursor cursor, struct npy_header *header) {
    bool has_type = false, has_order = false, has_shape = false;
    if (!take(&cursor, "{"))
        return malformed;
    for (bool more = true; !take(&cursor, "}"); more = take(&cursor, ",")) {
        struct npy_cursor key;
        if (!more || !take_string(&cursor, &key) || !take(&cursor, ":"))
            return malformed;
        const char *problem = malformed;
        if (!has_type && (has_type = equals(key, "descr")))
            problem = parse_type(&cursor, header);
        else if (!has_order && (has_order = equals(key, "fortran_order")))
            problem = parse_order(&cursor, &header->fortran_order);
        else if (!has_shape && (has_shape = equals(key, "shape")))
            problem = parse_shape(&cursor, &header->shape);
        if (problem)
            return problem;
    }
    if (!has_type || !has_order || !has_shape)
        return "its .npy header lacks descr, fortran_order or shape";
    return equals(cursor, "") ? NULL : malformed;
}

const char *npy_parse_header(const char *bytes, size_t length, struct npy_header *header) {
    static const char truncated[] = "it is truncated, inside its .npy header";
    *header = (struct npy_header){.bytes = NPY_PREFIX_BYTES};
    size_t magic = strlen(NPY_MAGIC);
    if (length < magic || memcmp(bytes, NPY_MAGIC, magic) != 0)
        return length ? "it does not start as a .npy file does" : "it is empty";
    if (length < NPY_PREFIX_BYTES)
        return truncated;
    const unsigned char *prefix = (const unsigned char *)bytes;
    if (prefix[6] < 1 || prefix[6] > 3 || prefix[7] != 0)
        return "its .npy version is not 1.0, 2.0 or 3.0";
    size_t start = prefix[6] == 1 ? 10 : 12, text_bytes = 0;
    for (size_t at = start; at-- > 8;)
        text_bytes = text_bytes << 8 | prefix[at];
    if (text_bytes > LONGEST_HEADER)
        return "its .npy header claims to be longer than 1 MiB";
    header->bytes = start + text_bytes;
    if (length < header->bytes)
        return truncated;
    return parse_dictionary((struct npy_cursor){bytes + start, bytes + header->bytes}, header);
}

void npy_make_native(const struct npy_header *header, void *data, int64_t count) {
    int64_t size = header->swapped ? size_of(header->element.type) : 0;
    if (size == 2)
        for (uint16_t *at = data, *end = at + count; at < end; at++)
            *at = __builtin_bswap16(*at);
    else if (size == 4)
        for (uint32_t *at = data, *end = at + count; at < end; at++)
            *at = __builtin_bswap32(*at);
    else if (size == 8)
        for (uint64_t *at = data, *end = at + count; at < end; at++)
            *at = __builtin_bswap64(*at);
}

void npy_format_type(char text[NPY_TYPE_BYTES], const struct element *element) {
    char order = size_of(element->type) == 1 ? '|' : NATIVE_ORDER;
    char letter = element->meaning == TIME_DURATION ? 'm' : 'M';
    const char *unit = time_unit_name(element->unit);
    if (element->type != AKD_TIME)
        snprintf(text, NPY_TYPE_BYTES, "%c%s", order, codes[element->type]);
    else if (element->unit == UNIT_NONE)
        snprintf(text, NPY_TYPE_BYTES, "%c%c8", order, letter);
    else if (element->multiple == 1)
        snprintf(text, NPY_TYPE_BYTES, "%c%c8[%s]", order, letter, unit);
    else
        snprintf(text, NPY_TYPE_BYTES, "%c%c8[%" PRId32 "%s]", order, letter, element->multiple,
                 unit);
}

size_t npy_format_header(char bytes[NPY_WRITTEN_BYTES], const struct array *array) {
    enum {
        START = 10,
        ALIGNMENT = 64
    };
    char type[NPY_TYPE_BYTES], *end = bytes + START;
    npy_format_type(type, &array->element);
    end += sprintf(end, "{'descr': '%s', 'fortran_order': False, 'shape': (", type);
    for (int axis = 0; axis < array->shape.rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", array->shape.lengths[axis]);
    end += sprintf(end, "%s), }", array->shape.rank == 1 ? "," : "");
    size_t length = ((size_t)(end - bytes) / ALIGNMENT + 1) * ALIGNMENT;
    memset(end, ' ', (size_t)(bytes + length - end));
    bytes[length - 1] = '\n';
    memcpy(bytes, NPY_MAGIC "\1", START - 2);
    bytes[START - 2] = (char)((length - START) & 0xFF);
    bytes[START - 1] = (char)((length - START) >> 8);
    return length;
}
