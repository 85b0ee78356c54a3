#include "amount.h"

#include <ctype.h>

#include "report.h"

#define MINUS_SIGN "\xE2\x88\x92"

enum text_side {
    FRONT,
    BACK
};

/* Takes the word off that side of the text, with any spaces that are then outermost. */
static bool take(struct text_span *text, enum text_side side, const char *word) {
    size_t length = strlen(word);
    if (span_length(*text) < length ||
        memcmp(side == FRONT ? text->start : text->end - length, word, length) != 0)
        return false;
    *text = span_trim(side == FRONT ? (struct text_span){text->start + length, text->end}
                                    : (struct text_span){text->start, text->end - length});
    return true;
}

static bool take_symbol(struct text_span *text, enum text_side side, struct amount *amount) {
    /* One that ends in another comes before it. The last three are Windows-1252's. */
    static const char symbols[][sizeof amount->symbol] = {
        "US$", "CA$", "AU$", "HK$", "NZ$", "R$",  "C$",  "A$",  "$",   "%",    "€",    "£",   "¥",
        "₹",   "₩",   "₽", "₺",   "₪",   "₫",   "₴",   "₦",   "₱",   "฿",    "zł",   "Kč",  "kr",
        "USD", "EUR", "GBP", "JPY", "CHF", "CAD", "AUD", "CNY", "INR", "\x80", "\xA3", "\xA5"};
    if (amount->symbol || text->start == text->end)
        return false;
    char outermost = *(side == FRONT ? text->start : text->end - 1);
    if (isdigit((unsigned char)outermost))
        return false;
    for (size_t at = 0; at < COUNT_OF(symbols); at++) {
        const char *symbol = symbols[at];
        char end = symbol[side == FRONT ? 0 : (symbol[1] != 0) + (symbol[2] != 0)];
        if (end == outermost && take(text, side, symbol)) {
            for (int byte = 0; symbol[byte]; byte++)
                amount->symbol |= (uint32_t)(unsigned char)symbol[byte] << 8 * byte;
            if (side == FRONT && *symbol && strstr("$ £ ¥ ₹ US$", symbol))
                amount->usual_mark = '.';
            return true;
        }
    }
    return false;
}

/* The sign and the symbol may come in either order. Accounts put a debt in brackets. */
static void take_sign_and_symbol(struct text_span *text, struct amount *amount) {
    for (bool has_sign = false; text->start < text->end;) {
        if (take_symbol(text, FRONT, amount) || take_symbol(text, BACK, amount))
            continue;
        /* They write zero as a dash. */
        if (amount->symbol && span_is_word(*text, "-"))
            *text = span_of("0");
        if (has_sign)
            return;
        has_sign = true;
        if (take(text, FRONT, "-") || take(text, FRONT, MINUS_SIGN))
            amount->negative = true;
        else if (take(text, BACK, "-") ||
                 (*text->start == '(' && take(text, BACK, ")") && take(text, FRONT, "(")))
            amount->negative = amount->may_be_code = true;
        else if (!take(text, FRONT, "+"))
            return;
    }
}

static size_t count_digits(const char *start, const char *end) {
    const char *at = start;
    while (at < end && isdigit((unsigned char)*at))
        at++;
    return (size_t)(at - start);
}

/* The thousands separator at the text's start, or NULL. */
static const char *find_separator(struct text_span text) {
    static const char *const separators[] = {
        ",", ".", " ", "'", "’", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xA0"};
    for (size_t at = 0; at < COUNT_OF(separators); at++)
        if (span_length(text) > strlen(separators[at]) && *text.start == *separators[at] &&
            memcmp(text.start, separators[at], strlen(separators[at])) == 0)
            return separators[at];
    return NULL;
}

/* Copies the digits, if they are in threes, or as India has them, in twos and a last three. */
static bool copy_grouped(struct text_span text, struct amount *amount) {
    size_t group = count_digits(text.start, text.end), count = 0, inner = 0;
    const char *at = text.start + group;
    const char *separator = find_separator((struct text_span){at, text.end});
    if (group < 1 || group > 3 || *text.start == '0' || !separator)
        return false;
    char *end = mempcpy(amount->digits, text.start, group);
    for (; find_separator((struct text_span){at, text.end}) == separator; count++) {
        if (count > 0 && (inner ? group != inner : group != 3 && (group != 2 || *separator != ',')))
            return false;
        inner = count > 0 ? group : 0;
        at += strlen(separator);
        group = count_digits(at, text.end);
        end = mempcpy(end, at, group);
        at += group;
    }
    bool is_whole = at == text.end, may_be_mark = *separator == ',' || *separator == '.';
    if (group != 3 || (is_whole ? may_be_mark && count == 1 : *at != ',' && *at != '.'))
        return false;
    memcpy(end, at, (size_t)(text.end - at));
    amount->separator = *separator;
    amount->may_be_code |= is_whole && (*separator == '.' || *separator == ' ');
    return true;
}

bool amount_parse(struct text_span text, struct amount *amount) {
    if (span_length(text) >= AMOUNT_BYTES)
        return false;
    bool has_figure = false;
    for (const char *at = text.start; at < text.end; at++)
        has_figure |= isdigit((unsigned char)*at) || *at == '-';
    if (!has_figure || span_holds(text, '\0'))
        return false;
    *amount = (struct amount){0};
    take_sign_and_symbol(&text, amount);
    if (!copy_grouped(text, amount))
        memcpy(amount->digits, text.start, span_length(text));
    amount->may_be_code &= !amount->symbol;
    return *amount->digits;
}
