/* A key is read as the top bits of a 64-bit element, whose order is the same. */
#include "sorted_keys.h"

#include <string.h>

#define KEY_BITS 64
#include "common/key.h"

struct sorted_order sorted_order_of(akd_type type, bool descending, bool nan_first,
                                    bool is_stable) {
    struct element_format format = type_format(type);
    struct element_format wide = {64, format.kind, format.fraction_bits + 64 - format.bits};
    return (struct sorted_order){format.bits / 8, format, is_stable,
                                 key_order_of(wide, descending, nan_first)};
}

static uint64_t widen(const struct sorted_order *order, const void *key) {
    uint64_t bits = 0;
    memcpy(&bits, key, order->size);
    return bits << (64 - order->format.bits);
}

bool sorted_is_nan(const struct sorted_order *order, const void *key) {
    uint64_t bits = widen(order, key);
    return order->format.kind == KIND_FLOAT ? (bits & ~KEY_SIGN) > order->widened.infinity
                                            : order->format.kind == KIND_TIME && bits == KEY_SIGN;
}

uint64_t sorted_place(const struct sorted_order *order, const void *key) {
    uint64_t bits = widen(order, key);
    if (order->is_stable && order->format.kind == KIND_BOOL)
        bits = bits != 0;
    return order->is_stable ? key_encode_tied(bits, order->widened)
                            : key_encode(bits, order->widened);
}

int64_t sorted_count_below(const struct sorted_order *order, const void *keys, int64_t count,
                           uint64_t place) {
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (sorted_place(order, (const char *)keys + (size_t)middle * order->size) < place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
