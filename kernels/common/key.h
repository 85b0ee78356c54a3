/* Elements to order-preserving unsigned keys, and back.
 *
 * A float is first ranked: -inf is 0, the numbers follow in order with -0.0 just below +0.0, and
 * the NaNs come last, by their bits. Every type is then rotated and flipped as its key_order says.
 * Each stage is one-to-one, so a sort of keys keeps every bit pattern.
 *
 * Define KEY_BITS and include this to get key_encode() and the rest on the type `key_word`. To get
 * them on vectors too, define KEY_LANES (the vector type) and vec_if_below(), and include it again:
 * that gives key_encode_lanes() and the rest. */
#include "common/order.h"

#ifdef KEY_LANES
#define KEY KEY_LANES
#define KEY_NAME(name) name##_lanes
#define KEY_IF_BELOW(one, other, yes, no) \
    vec_if_below((KEY){0} + (one), (KEY){0} + (other), (KEY){0} + (yes), (KEY){0} + (no))
#elif !defined(KEY_SIGN)
typedef PASTE(u, KEY_BITS) key_word;
#define KEY_SIGN ((key_word)((key_word)1 << (KEY_BITS - 1)))
#define KEY_MAX ((key_word) ~(key_word)0)
#define KEY key_word
#define KEY_NAME(name) name
#define KEY_IF_BELOW(one, other, yes, no) ((KEY)((one) < (other) ? (yes) : (no)))
#endif

#ifdef KEY

INLINE KEY KEY_NAME(key_encode)(KEY bits, struct key_order order) {
    if (order.infinity) {
        key_word lowest = (key_word)(KEY_SIGN | order.infinity);
        KEY negative = KEY_IF_BELOW(lowest, bits, bits, (KEY)(lowest - bits));
        bits = KEY_IF_BELOW(bits, KEY_SIGN, (KEY)(bits + (key_word)(order.infinity + 1)), negative);
    }
    return (KEY)((KEY)(bits + (key_word)order.rotate) ^ (key_word)order.flip);
}

INLINE KEY KEY_NAME(key_decode)(KEY key, struct key_order order) {
    KEY bits = (KEY)((KEY)(key ^ (key_word)order.flip) - (key_word)order.rotate);
    if (order.infinity) {
        key_word infinity = (key_word)order.infinity;
        key_word lowest = (key_word)(KEY_SIGN | infinity);
        KEY upper = KEY_IF_BELOW(lowest, bits, bits, (KEY)(bits - (key_word)(infinity + 1)));
        bits = KEY_IF_BELOW(infinity, bits, upper, (KEY)(lowest - bits));
    }
    return bits;
}

/* The key for a stable order, in which the zeros tie, and so do all NaNs and all true bools. It
 * does not decode to the element's own bits where that was -0.0, a NaN or a bool above 1. */
INLINE KEY KEY_NAME(key_encode_tied)(KEY bits, struct key_order order) {
    if (order.infinity) {
        key_word infinity = (key_word)order.infinity;
        KEY magnitude = (KEY)(bits & (key_word)~KEY_SIGN);
        KEY number = KEY_IF_BELOW(magnitude, 1, magnitude, bits);
        bits = KEY_IF_BELOW(infinity, magnitude, (key_word)(infinity + 1), number);
    }
    if (KEY_BITS == 8 && order.is_bool)
        bits = KEY_IF_BELOW(bits, 1, bits, 1);
    return KEY_NAME(key_encode)(bits, order);
}

#undef KEY
#undef KEY_NAME
#undef KEY_IF_BELOW
#undef KEY_LANES
#endif
