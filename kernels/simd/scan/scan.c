/* A scan goes a segment at a time through 64-bit lanes (floats.h, integers.h). Rows that lie side
 * by side are lanes already. What lanes cannot tell, such as whether a sum fits in a narrow type,
 * takes an element at a time (walk.h), and so do integer products and strided sums (direct.h). */
#include "simd/gather/gather.h"
#include "simd/reduce/reduce.h"
#include "simd/scan/direct.h"
#include "simd/scan/floats.h"
#include "simd/scan/integers.h"
#include "simd/scan/walk.h"
#include "simd/widen.h"

/* A segment's outputs are stored in one burst, which would otherwise wait for each line. */
#define OUTPUT_PREFETCH_BYTES 4096

union segment {
    _Alignas(64) double floats[SCAN_SEGMENT];
    u64 integers[SCAN_SEGMENT];
};

INLINE bool suits_lanes(const struct reducer *reducer) {
    /* A skipped NaT would have the same key as the worst date. */
    if (reducer->operator_kind == OPERATOR_EXTREME)
        return reducer->input.kind != KIND_TIME || !reducer_has(*reducer, REDUCE_SKIP_NAN);
    if (reducer_is_ordered(*reducer))
        return true;
    /* Lanes tell only whether a result fits in 64 bits. */
    bool input_fits = format_is_signed(reducer->result)
                          ? format_is_signed(reducer->input) || reducer->input.bits < 64
                          : !format_is_signed(reducer->input);
    return reducer_has(*reducer, REDUCE_WRAP) || (reducer->result.bits == 64 && input_fits);
}

/* Gives the lanes: `to`, or the elements themselves. */
static const void *widen(const struct reducer *reducer, const char *from, i64 stride, i64 count,
                         union segment *to) {
    for (i64 at = 0; stride == 1 && at < count * (reducer->input.bits / 8); at += 64)
        prefetch_to_read(from + at, STREAM_PREFETCH_BYTES);
    union segment packed;
    const i64 size = reducer->input.bits / 8;
    const bool are_lanes = size == sizeof(u64) && !reducer_has(*reducer, REDUCE_SKIP_NAN);
    if (stride != 1) {
        SIMD_GATHER(are_lanes ? to : &packed, from, stride * size, count, size);
        from = (const char *)(are_lanes ? to : &packed);
    }
    if (are_lanes)
        return from;
    struct element_format format = reducer->input;
    if (reducer->operator_kind == OPERATOR_EXTREME && format.kind != KIND_BOOL)
        format.kind = KIND_UNSIGNED;
    if (reducer_is_ordered(*reducer))
        widen_floats(reducer, from, count, to->floats);
    else
        widen_integers(format, from, count, to->integers);
    return to;
}

/* Floats have `tiles` added on the way. */
static void narrow(const struct reducer *reducer, const void *from, double tiles, i64 count,
                   char *to, i64 stride, bool streams) {
    union segment narrowed;
    streams = streams && stride == 1 && count == SCAN_SEGMENT;
    for (i64 at = 0; !streams && stride == 1 && at < count * (reducer->result.bits / 8); at += 64)
        prefetch_to_read(to + at, OUTPUT_PREFETCH_BYTES);
    void *place = streams ? (void *)&narrowed : to;
    if (reducer_is_ordered(*reducer))
        narrow_floats(reducer->result, from, tiles, count, place, stride);
    else if (streams && reducer->result.bits == 64)
        place = (void *)from;
    else
        narrow_integers(reducer->result.bits, from, count, place, stride);
    if (streams)
        stream_lines(to, place, count * (reducer->result.bits / 8));
}

INLINE i64 segment_length(const struct scan_part *part, i64 first) {
    return part->length - first < SCAN_SEGMENT ? part->length - first : SCAN_SEGMENT;
}

INLINE void write_segment(const struct reducer *reducer, const struct scan_part *part, i64 first,
                          const void *lanes, double tiles) {
    char *to = (char *)part->output + first * part->output_stride * (reducer->result.bits / 8);
    narrow(reducer, lanes, tiles, segment_length(part, first), to, part->output_stride,
           part->streams);
}

/* Each of these three scans a segment's lanes, and brings the total of its tile up to date. */

INLINE void add_floats(const double *from, double *to, i64 count, struct partial *segments) {
    double before = f64_of_bits(segments->value);
    segments->value = bits_of_f64(before + scan_floats(false, from, to, count, before));
}

static void multiply_floats(const double *from, double *to, i64 count, bool scales,
                            struct partial *segments, struct partial tiles) {
    union segment exponents;
    split_floats(from, to, exponents.integers, count);
    double before = f64_of_bits(segments->value);
    struct scaled_f64 after = float_split(before * scan_floats(true, to, to, count, before));
    u64 exponent = tiles.extra + segments->extra;
    sum_integers(exponents.integers, exponents.integers, count, true, &exponent);
    if (scales)
        scale_floats(to, f64_of_bits(tiles.value), exponents.integers, count);
    *segments = (struct partial){after.bits, .extra = exponent - tiles.extra + (u64)after.exponent};
}

/* A total alone may be out of range with no fault, since a zero may have come before it. The
 * reduction's kernel keeps track of that. */
static bool multiply_integers(const struct reducer *reducer, const u64 *from, u64 *to, i64 count,
                              struct partial *total) {
    extern const struct reduce_kernel SIMD_NAME(integer_product);
    if (to) {
        const struct scan_part lanes = {from, to, .length = count, .stride = 1, .output_stride = 1};
        return scan_directly(reducer, 64, &lanes, total);
    }
    struct reducer of_lanes = *reducer;
    of_lanes.input.bits = 64;
    vec arrays[2][2];
    const struct totals totals = {(char *)arrays[0], (char *)arrays[1]};
    *total = integer_product_combine(
        *total, partial_of_elements(&SIMD_NAME(integer_product), &of_lanes, from, count, totals));
    return true;
}

/* There are no tiles where the order does not matter. `to` is NULL if only the total is wanted. */
static bool scan_integers(const struct reducer *reducer, const u64 *from, u64 *to, i64 count,
                          struct partial *total) {
    if (reducer->operator_kind == OPERATOR_EXTREME) {
        struct keying keying = keying_of(reducer);
        total->value = scan_extremes(keying, from, to, count, total->value);
        total->position = keying.is_float && total->value == KEY_MAX ? NO_POSITION : 0;
        return true;
    }
    if (reducer->operator_kind == OPERATOR_INTEGER_PRODUCT)
        return multiply_integers(reducer, from, to, count, total);
    u64 faults = 0, sum = total->value;
    for (i64 at = 0; !to && at < count; at++)
        sum += from[at];
    if (to && format_is_signed(reducer->result))
        faults = sum_integers(from, to, count, true, &sum);
    else if (to)
        faults = sum_integers(from, to, count, false, &sum);
    total->value = sum;
    return faults >> 63 == 0 || reducer_has(*reducer, REDUCE_WRAP);
}

static bool along_lanes(const struct reducer *reducer, const struct scan_part *part,
                        struct partial *tiles) {
    struct partial segments = partial_identity(*reducer);
    bool fits = true;
    for (i64 first = 0; first < part->length; first += SCAN_SEGMENT) {
        union segment wide;
        i64 count = segment_length(part, first);
        const char *from =
            (const char *)part->input + first * part->stride * (reducer->input.bits / 8);
        const void *lanes = widen(reducer, from, part->stride, count, &wide);
        bool adds_floats = reducer->operator_kind == OPERATOR_FLOAT_SUM;
        if (adds_floats)
            add_floats(lanes, part->kept ? part->kept + first : wide.floats, count, &segments);
        else if (reducer->operator_kind == OPERATOR_FLOAT_PRODUCT)
            multiply_floats(lanes, wide.floats, count, part->output, &segments, *tiles);
        else
            fits &=
                scan_integers(reducer, lanes, part->output ? wide.integers : NULL, count, tiles);
        if (part->output)
            write_segment(reducer, part, first, &wide,
                          adds_floats ? f64_of_bits(tiles->value) : -0.0);
        if (reducer_is_ordered(*reducer) &&
            ((first + count) % SCAN_TILE == 0 || first + count == part->length)) {
            *tiles = partial_combine(*reducer, *tiles, segments);
            segments = partial_identity(*reducer);
        }
    }
    return fits;
}

static void settle(const struct reducer *reducer, const struct scan_part *part, double tiles) {
    for (i64 first = 0; first < part->length; first += SCAN_SEGMENT)
        write_segment(reducer, part, first, part->kept + first, tiles);
}

/* Gives the overflow bits. */
INLINE u64 scan_line(const struct reducer *reducer, const void *lanes, union segment *to,
                     i64 columns, union scan_columns *restrict state) {
    u64 faults = 0;
    if (reducer->operator_kind == OPERATOR_FLOAT_SUM) {
        scan_float_line(false, lanes, to->floats, columns, state);
    } else if (reducer->operator_kind == OPERATOR_FLOAT_PRODUCT) {
        union segment exponents;
        split_floats(lanes, to->floats, exponents.integers, columns);
        for (i64 at = 0; at < columns; at++)
            state->integers[at] += exponents.integers[at];
        scan_float_line(true, to->floats, to->floats, columns, state);
        scale_floats(to->floats, 1, state->integers, columns);
    } else if (reducer->operator_kind == OPERATOR_EXTREME) {
        scan_extreme_line(keying_of(reducer), lanes, to->integers, columns, state->integers);
    } else if (reducer->operator_kind == OPERATOR_INTEGER_PRODUCT) {
        bool fits = format_is_signed(reducer->result)
                        ? multiply_line(true, lanes, to->integers, columns, state->integers)
                        : multiply_line(false, lanes, to->integers, columns, state->integers);
        faults = fits ? 0 : KEY_SIGN;
    } else {
        const bool is_signed = format_is_signed(reducer->result);
        for (i64 at = 0; at < columns; at++) {
            u64 term = ((const u64 *)lanes)[at], sum = state->integers[at] += term;
            faults |= OVERFLOW_BIT(is_signed, sum, term);
            to->integers[at] = sum;
        }
    }
    return faults;
}

static bool across_lanes(const struct reducer *reducer, const struct scan_part *part, i64 position,
                         union scan_columns *state) {
    const i64 size = reducer->input.bits / 8, result_size = reducer->result.bits / 8;
    const i64 columns = part->columns;
    const bool multiplies = reducer->operator_kind == OPERATOR_FLOAT_PRODUCT;
    const struct partial start = position == 0 ? scan_start(*reducer) : (struct partial){0};
    for (i64 at = 0; position == 0 && at < columns; at++) {
        state->tiles[at] = f64_of_bits(start.value);
        state->integers[at] = multiplies ? start.extra : low_bits_of(reducer, start);
        state->segments[at] = state->runs[at] = state->prefix[at] = neutral(multiplies);
    }
    u64 faults = 0;
    for (i64 line = 0; line < part->length; line++) {
        union segment wide;
        const char *from = (const char *)part->input + line * part->stride * size;
        for (i64 at = 0; part->column_stride == 1 && at < columns * size; at += 64)
            prefetch_to_read(from + at, 4 * part->stride * size);
        const void *lanes = widen(reducer, from, part->column_stride, columns, &wide);
        faults |= scan_line(reducer, lanes, &wide, columns, state);
        if (reducer_is_ordered(*reducer))
            end_float_line(multiplies, columns, position + line, state);
        narrow(reducer, &wide, -0.0, columns,
               (char *)part->output + line * part->output_stride * result_size,
               part->output_column_stride, part->streams);
    }
    return faults >> 63 == 0 || reducer_has(*reducer, REDUCE_WRAP);
}

INLINE bool suits_direct(const struct reducer *reducer, const struct scan_part *part) {
    bool is_strided = part->stride != 1 || part->output_stride != 1;
    return part->output && reducer->result.bits == 64 &&
           reducer->input.kind == reducer->result.kind &&
           (reducer->operator_kind == OPERATOR_INTEGER_PRODUCT ||
            (reducer->operator_kind == OPERATOR_INTEGER_SUM && is_strided));
}

static bool along(const struct reducer *reducer, const struct scan_part *part,
                  struct partial *tiles) {
    if (suits_direct(reducer, part))
        return scan_directly(reducer, reducer->input.bits, part, tiles);
    return (suits_lanes(reducer) ? along_lanes : walk)(reducer, part, tiles);
}

static bool across(const struct reducer *reducer, const struct scan_part *part, i64 position,
                   union scan_columns *state) {
    if (suits_lanes(reducer))
        return across_lanes(reducer, part, position, state);
    for (i64 column = 0; position == 0 && column < part->columns; column++)
        state->totals[column] = scan_start(*reducer);
    /* A few lines at a time stay in the first cache, even where they share its sets. */
    const i64 lines = 8, size = reducer->input.bits / 8, result_size = reducer->result.bits / 8;
    bool fits = true;
    struct scan_part piece = *part;
    for (i64 line = 0; line < part->length; line += lines) {
        piece.length = part->length - line < lines ? part->length - line : lines;
        for (i64 column = 0; column < part->columns; column++) {
            piece.input = (const char *)part->input +
                          (line * part->stride + column * part->column_stride) * size;
            piece.output =
                (char *)part->output +
                (line * part->output_stride + column * part->output_column_stride) * result_size;
            fits &= walk(reducer, &piece, &state->totals[column]);
        }
    }
    return fits;
}

static void end_stream(void) {
    vec_stream_end();
}

const struct scan_kernel SIMD_NAME(scan) = {along, settle, across, end_stream};
