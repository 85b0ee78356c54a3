#include "values.h"

#include <math.h>

#include "common/float_bits.h"
#include "last_error.h"
#include "words.h"

FIRST_RELEASE(akd_values_args, unfilled);

struct value_writer {
    const struct arrow_column *column;
    akd_type type;
    uint64_t filler;
    double unit; /* ten to a decimal's scale, without its sign */
    char *values;
    uint8_t *nulls;
};

/* A batch as it was read. */
struct element_batch {
    const char *elements;
    uint8_t *nulls;
    int64_t count;
};

/* Integers, times and decimals. False if one does not fit. */
static bool write_integers(const struct value_writer *writer, struct element_batch batch,
                           int64_t *integers) {
    const struct arrow_format *format = &writer->column->format;
    const struct digit_kernels *kernels = writer->column->call->kernels;
    bool is_u64 = format->type == AKD_U64, fits = true;
    if (format_is_wide(format))
        fits = narrow_decimals(batch.elements, format->size, batch.nulls, batch.count, integers);
    else
        kernels->encode(integers, batch.nulls, batch.elements, batch.count,
                        type_format(is_u64 ? AKD_I64 : format->type));
    if (writer->type != AKD_TIME || format->size < 8)
        return fits;
    struct code_range range = EMPTY_CODE_RANGE;
    kernels->measure(&range, integers, batch.nulls, batch.count);
    return fits && range.least >= (is_u64 ? 0 : -INT64_MAX);
}

static double wide_decimal_as_double(const char *decimal, int64_t size) {
    long double value = (long double)load_i64(decimal + size - 8);
    for (int64_t at = size - 16; at >= 0; at -= 8)
        value = value * 0x1p64L + (long double)load_u64(decimal + at);
    return (double)value;
}

static void write_doubles(const struct value_writer *writer, struct element_batch batch,
                          double *restrict doubles) {
    const struct arrow_format *format = &writer->column->format;
    int64_t integers[BATCH_ROWS], size = format->size;
    if (format->type == AKD_F32) {
        for (int64_t at = 0; at < batch.count; at++) {
            float single;
            memcpy(&single, batch.elements + 4 * at, sizeof single);
            doubles[at] = single;
        }
    } else if (type_is_float(format->type)) {
        for (int64_t at = 0; at < batch.count; at++) {
            uint16_t half;
            memcpy(&half, batch.elements + 2 * at, sizeof half);
            doubles[at] = float_widen(half, type_format(format->type));
        }
    } else if (format->type == AKD_U64) {
        for (int64_t at = 0; at < batch.count; at++)
            doubles[at] = (double)load_u64(batch.elements + 8 * at);
    } else if (write_integers(writer, batch, integers)) {
        for (int64_t at = 0; at < batch.count; at++)
            doubles[at] = (double)integers[at];
    } else {
        for (int64_t at = 0; at < batch.count; at++)
            doubles[at] = wide_decimal_as_double(batch.elements + at * size, size);
    }
    double unit = writer->unit;
    for (int64_t at = 0; format->scale > 0 && at < batch.count; at++)
        doubles[at] /= unit;
    for (int64_t at = 0; format->scale < 0 && at < batch.count; at++)
        doubles[at] *= unit;
}

/* Whether the elements' bits are the values'. A time that is NaT's number has no other place. */
static bool needs_no_conversion(const struct arrow_format *format, akd_type type) {
    return format->size == type_size(type) &&
           (format->type == type || (format->meaning == MEANS_TIME && type == AKD_TIME));
}

static void write_batch(const struct value_writer *writer, struct element_batch batch, void *to) {
    const struct arrow_column *column = writer->column;
    if (needs_no_conversion(&column->format, writer->type))
        memcpy(to, batch.elements, (size_t)(batch.count * column->format.size));
    else if (writer->type == AKD_F64)
        write_doubles(writer, batch, to);
    else if (!write_integers(writer, batch, to))
        step_fail(column->call, AKD_OVERFLOW, "%s has a value of 2^63 or more in size%s, which %s",
                  column->label, column->format.scale ? " (in its last digit)" : "",
                  writer->type == AKD_TIME ? "leaves no room for a null" : "i64 cannot hold");
}

static void values_step(void *context, int64_t begin, int64_t end) {
    const struct value_writer *writer = context;
    for (; begin < end; begin += BATCH_ROWS) {
        const struct arrow_column *source = writer->column;
        struct chosen_rows rows = batch_of(first_rows(end), begin, end);
        int64_t entries[BATCH_ROWS];
        if (source->entries) {
            read_entries(source, rows, entries);
            rows.listed = entries;
            source = source->entries;
        }
        uint8_t nulls[BATCH_ROWS];
        bool has_nulls = read_nulls(source, rows, nulls);
        if (writer->nulls)
            memcpy(writer->nulls + begin, nulls, (size_t)rows.count);
        if (!writer->values)
            continue;
        char room[BATCH_ROWS * WIDEST_NUMBER];
        int64_t size = type_size(writer->type);
        char *to = writer->values + begin * size;
        write_batch(writer,
                    (struct element_batch){read_elements(source, rows, room), nulls, rows.count},
                    to);
        /* A NaT that was read is now marked too. */
        if (has_nulls || source->format.type == AKD_TIME)
            source->call->kernels->fill(to, nulls, rows.count, size, writer->filler);
    }
}

static akd_status pick_type(struct value_writer *writer, const akd_values_args *args) {
    const struct arrow_column *column = writer->column;
    const struct arrow_format *format = &column->format;
    if (format->meaning == MEANS_TEXT)
        return call_fail(column->call, AKD_BAD_TYPE, "%s has strings, but this needs numbers",
                         column->label);
    akd_type own = format->meaning == MEANS_TIME      ? AKD_TIME
                   : format->meaning == MEANS_DECIMAL ? AKD_I64
                                                      : format->type;
    akd_type type = writer->type = args->type ? args->type : own;
    if (type != own && type != AKD_F64 && (type != AKD_TIME || type_is_float(own)))
        return call_fail(column->call, AKD_BAD_TYPE, "%s is %s, and cannot be given as %s",
                         column->label, type_name(own), akd_type_name(type) ?: "an unknown type");
    if (args->fill && type_has_nan(type))
        return call_fail(column->call, AKD_BAD_ARGUMENT, "`fill` is set, but a null of %s is NaN",
                         type_name(type));
    writer->filler = format_nan(type_format(type));
    if (args->fill)
        memcpy(&writer->filler, args->fill, (size_t)type_size(type));
    writer->unit = format->scale ? pow(10, fabs((double)format->scale)) : 1;
    return AKD_OK;
}

akd_status write_values(const struct arrow_column *column, const akd_values_args *args) {
    struct column_call *call = column->call;
    struct value_writer writer = {.column = column, .nulls = (uint8_t *)args->nulls};
    if (args->room || !args->nulls) {
        TRY(check_array(call, args->room, column->length, 8, "room"));
        TRY(check_given(args->values, "values", &call->failure));
        TRY(pick_type(&writer, args));
        struct arrow_column viewed = *column;
        viewed.may_have_nulls = column->may_have_nulls && !args->unfilled;
        if (!column_is_vector(&viewed, args->values) ||
            !needs_no_conversion(&column->format, writer.type))
            *args->values = akd_vector(writer.type, writer.values = args->room, column->length);
        args->values->type = writer.type;
    }
    if (!writer.values && !writer.nulls)
        return AKD_OK;
    return loop_over_rows(call, column->length, values_step, &writer);
}

static akd_status find_values(struct column_call *call, const void *given) {
    const akd_values_args *args = given;
    struct arrow_column column;
    TRY(column_open(call, &args->column, -1, &column));
    return write_values(&column, args);
}

akd_status akd_values(akd_client *client, const akd_values_args *args) {
    return column_call_run(client, find_values, STRUCT_TYPE(akd_values_args), args);
}
