/* A number as a spreadsheet shows it: 1,250.50, 1 234,5, 12,34,567, $12.50, ($2.25), 5 EUR, 12%. */
#ifndef AKCTL_AMOUNT_H
#define AKCTL_AMOUNT_H

#include <stdint.h>

#include "span.h"

enum {
    AMOUNT_BYTES = 64
};

struct amount {
    /* With no sign, symbol or thousands separator, and then eight NULs or more. A lone point or
     * comma is left in, since it may come before a fraction. */
    char digits[AMOUNT_BYTES + sizeof(uint64_t)];
    bool negative;
    uint32_t symbol;  /* up to four bytes of a currency or a percent sign, the first lowest; or 0 */
    char separator;   /* the first byte of the one between thousands, or 0 */
    char usual_mark;  /* the decimal mark of those who write the symbol so, or 0 */
    bool may_be_code; /* an address, a telephone number or a footnote is written so too */
};

/* False if the text cannot be one. If it is true, `digits` has yet to be checked. */
bool amount_parse(struct text_span text, struct amount *amount);

#endif
