/* An order on elements, as the numbers that turn an element into its key (see key.h). Ordering
 * code sorts unsigned keys upward and knows nothing of types, direction or NaN. */
#ifndef AKD_COMMON_ORDER_H
#define AKD_COMMON_ORDER_H

#include "common/types.h"

/* Only as many low bits of each field count as the element has. */
struct key_order {
    u64 infinity; /* a float's +inf; 0 for other types */
    u64 rotate; /* added to the key: lifts negative integers, and carries NaNs round to the front */
    u64 flip;   /* all ones for a descending order */
    u64 is_bool; /* in a stable order, every byte but 0 ties with 1 */
};

INLINE struct key_order key_order_of(struct element_format format, bool descending,
                                     bool nan_first) {
    bool nan_lowest = nan_first != descending;
    struct key_order order = {0, 0, descending ? ~(u64)0 : 0, format.kind == KIND_BOOL ? 1U : 0U};
    if (format.kind == KIND_FLOAT) {
        u64 nan_patterns = 2 * (((u64)1 << format.fraction_bits) - 1);
        order.infinity = format_infinity(format);
        order.rotate = nan_lowest ? nan_patterns : 0;
    } else if (format.kind == KIND_SIGNED) {
        order.rotate = format_sign_bit(format);
    } else if (format.kind == KIND_TIME) {
        order.rotate = format_sign_bit(format) - (nan_lowest ? 0 : 1);
    }
    return order;
}

#endif
