/* The steps of an expression on small integers, in lanes of KEY_BITS rather than 64. A lane holds
 * its value modulo 2^KEY_BITS. A step that compares is told by its kind of lane whether to read
 * that as signed. */
#include "common/partial.h"
#include "simd/map/map.h"
#include "simd/vec.h"

#define SIGN ((key_word)((key_word)1 << (KEY_BITS - 1)))

/* From the low bits that a format has. */
INLINE vec extend(vec lanes, struct element_format format) {
    key_word sign = format_is_signed(format) ? (key_word)format_sign_bit(format) : 0;
    return ((lanes & (key_word)format_mask(format)) ^ sign) - sign;
}

#define OPERAND(which) vec_load((const key_word *)from[which] + at)
#define A OPERAND(0)
#define B OPERAND(1)
#define TRUTH(comparison) ((vec)(comparison)&1)

#define LOOP(name, value)                                                                         \
    static void name##_loop(const struct step *step, const void *const operands[3], void *result, \
                            int count) {                                                          \
        const void *const from[] = {operands[0], operands[1], operands[2]};                       \
        const struct element_format format = step->format;                                        \
        (void)format;                                                                             \
        for (int at = 0; at < count; at += VEC_LANES)                                             \
            vec_store((key_word *)result + at, value);                                            \
    }

/* clang-format off */
LOOP(and, A & B)
LOOP(or, A | B)
LOOP(xor, A ^ B)
LOOP(add, A + B)
LOOP(subtract, A - B)
LOOP(multiply, A * B)
LOOP(negate, -A)
LOOP(equal, TRUTH(A == B))
LOOP(select, vec_select(-A, B, OPERAND(2)))
LOOP(narrow, extend(A, format))
LOOP(abs, A)
LOOP(min, vec_min(A, B))
LOOP(max, vec_max(A, B))
LOOP(less, TRUTH(A < B))
LOOP(less_equal, TRUTH(A <= B))
LOOP(signed_abs, vec_min(A, -A))
LOOP(signed_min, vec_min(A ^ SIGN, B ^ SIGN) ^ SIGN)
LOOP(signed_max, vec_max(A ^ SIGN, B ^ SIGN) ^ SIGN)
LOOP(signed_less, TRUTH((A ^ SIGN) < (B ^ SIGN)))
LOOP(signed_less_equal, TRUTH((A ^ SIGN) <= (B ^ SIGN)))
/* clang-format on */

/* An index never fits a short lane, so this is a constant. */
static void produce(const struct step *step, i64 first, int count, union map_block *block) {
    (void)first;
    for (int at = 0; at < count; at += VEC_LANES)
        vec_store((key_word *)block + at, vec_splat((key_word)step->bits));
}

static const void *load(const struct step *step, const void *elements, i64 ahead_bytes, int count,
                        union map_block *block) {
    key_word *restrict lanes = (key_word *)block;
    const struct element_format format = step->format;
    const i64 size = format.bits / 8;
    const u8 *bytes = elements;
    for (i64 at = 0; ahead_bytes && at < count * size; at += LINE_BYTES)
        prefetch_to_read(bytes + at, ahead_bytes);
    if (format.kind == KIND_BOOL) {
        for (int at = 0; at < count; at++)
            lanes[at] = bytes[at] != 0;
    } else if (format.bits == KEY_BITS) {
        return count % (VEC_LANES > MAP_GRAIN ? VEC_LANES : MAP_GRAIN) == 0
                   ? (const void *)bytes
                   : memcpy(block, bytes, (size_t)(count * size));
    } else {
        const key_word sign = format_is_signed(format) ? (key_word)format_sign_bit(format) : 0;
        for (int at = 0; size == 1 && at < count; at++)
            lanes[at] = (key_word)((bytes[at] ^ sign) - sign);
        for (int at = 0; size == 2 && at < count; at++)
            lanes[at] = (key_word)((((const u16 *)bytes)[at] ^ sign) - sign);
    }
    return block;
}

static void store(struct element_format format, const void *lanes, int count, void *elements,
                  bool streams) {
    (void)streams;
    const key_word *restrict from = lanes;
    if (format.bits == KEY_BITS)
        memcpy(elements, lanes, (size_t)count * sizeof(key_word));
    else if (format.bits == 8)
        for (int at = 0; at < count; at++)
            ((u8 *)elements)[at] = (u8)from[at];
    else
        for (int at = 0; at < count; at++)
            ((u16 *)elements)[at] = (u16)from[at];
}

#define EITHER(name) [STEP_##name] = {name##_loop, name##_loop}
#define BY_SIGN(name) [STEP_##name] = {signed_##name##_loop, name##_loop}

const struct map_kernel SIMD_NAME(map) = {
    .block_length = sizeof(union map_block) / sizeof(key_word),
    .steps = {EITHER(and), EITHER(or), EITHER(xor), EITHER(add), EITHER(subtract), EITHER(multiply),
              EITHER(negate), EITHER(equal), EITHER(select), EITHER(narrow), BY_SIGN(abs),
              BY_SIGN(min), BY_SIGN(max), BY_SIGN(less), BY_SIGN(less_equal)},
    .load = load,
    .produce = produce,
    .store = store};
