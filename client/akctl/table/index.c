#include "index.h"

#include <endian.h>

#include "simd/isa.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Gives a bit for each of 64 bytes, which is set if the byte is the character. */
typedef uint64_t byte_matcher(const char *bytes, char character);

ALWAYS_INLINE uint64_t match_in_words(const char *bytes, char character) {
    const uint64_t ones = UINT64_C(0x0101010101010101), low_bits = 0x7F * ones;
    uint64_t mask = 0;
    for (int at = 0; at < 64; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        word = le64toh(word) ^ (unsigned char)character * ones;
        uint64_t zeros = ~(((word & low_bits) + low_bits) | word | low_bits);
        /* The product has each byte's top bit in its own top byte. */
        mask |= (zeros * UINT64_C(0x0002040810204081) >> 56) << at;
    }
    return mask;
}

/* Lists `first` plus each set bit's number, of which there are usually up to `step`. It may write a
 * little past the end that it gives. */
typedef uint32_t *bit_lister(uint32_t *list, uint64_t mask, uint32_t first, int step);

/* The last bit of each of these, in the 64 bytes before. */
struct quote_carries {
    uint64_t inside, before_opening, closing, closing_return;
};

/* Gives the bytes that are within quotes. `irregular` gets those after which a quote's part cannot
 * be told by counting. */
ALWAYS_INLINE uint64_t find_quoted(struct quote_carries *carries, uint64_t quotes, uint64_t ends,
                                   uint64_t line_ends, uint64_t returns, uint64_t *irregular) {
    uint64_t inside = quotes ^ carries->inside;
    for (int shift = 1; shift < 64; shift *= 2)
        inside ^= inside << shift;
    uint64_t closing = quotes & ~inside, after_closing = closing << 1 | carries->closing;
    uint64_t closing_return = after_closing & returns & ~ends;
    *irregular = (quotes & inside & ~((ends | quotes) << 1 | carries->before_opening)) |
                 (after_closing & ~(ends | quotes | returns)) |
                 ((closing_return << 1 | carries->closing_return) & ~line_ends) |
                 (line_ends & inside);
    *carries = (struct quote_carries){inside >> 63, 0, closing >> 63, closing_return >> 63};
    return inside;
}

/* It writes whole steps, since a branch for each bit could not be predicted. */
ALWAYS_INLINE uint32_t *list_bits(uint32_t *list, uint64_t mask, uint32_t first, int step) {
    uint32_t *end = list + __builtin_popcountll(mask);
    do {
        for (int at = 0; at < step; at++, mask &= mask - 1) {
            uint32_t place = first + (uint32_t)(mask ? __builtin_ctzll(mask) : 64);
            /* Otherwise the compiler gathers them into a vector, which is slower. */
            __asm__("" : "+r"(place));
            *(volatile uint32_t *)list++ = place;
        }
    } while (mask);
    return end;
}

ALWAYS_INLINE void index_with(struct line_index *index, struct dialect dialect,
                              struct text_span text, byte_matcher *match, bit_lister *list) {
    uint32_t length = span_length(text) < INDEX_BYTES ? (uint32_t)span_length(text) : INDEX_BYTES;
    uint32_t *lines = index->lines + 1, *cells = index->cells + 1;
    struct quote_carries carries = {.before_opening = 1};
    uint64_t irregular = 0;
    for (uint32_t at = 0; at < length && !irregular; at += 64) {
        const char *bytes = text.start + at;
        uint64_t line_ends = match(bytes, dialect.line_end);
        uint64_t ends = line_ends | (dialect.delimiter ? match(bytes, dialect.delimiter) : 0);
        uint64_t quotes = dialect.plain_quotes ? 0 : match(bytes, '"');
        uint64_t taken = length - at < 64 ? (UINT64_C(1) << (length - at)) - 1 : UINT64_MAX;
        if (quotes | carries.inside | carries.closing | carries.closing_return) {
            taken &=
                ~find_quoted(&carries, quotes, ends, line_ends, match(bytes, '\r'), &irregular);
            taken &= (irregular - 1) & ~irregular;
        }
        carries.before_opening = (ends | quotes) >> 63;
        cells = list(cells, ends & taken, at + 1, 8);
        if (dialect.delimiter)
            lines = list_bits(lines, line_ends & taken, at + 1, 2);
    }
    index->lines[0] = index->cells[0] = 0;
    if (!dialect.delimiter)
        lines = mempcpy(index->lines, index->cells, (size_t)(cells - index->cells) * sizeof *cells);
    index->line_count = (size_t)(lines - index->lines) - 1;
    index->cell_count = (size_t)(cells - index->cells) - 1;
}

#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

FOR_AVX2 ALWAYS_INLINE uint64_t match_in_vectors(const char *bytes, char character) {
    uint64_t mask = 0;
    for (int at = 0; at < 64; at += 32) {
        __m256i vector = _mm256_loadu_si256((const __m256i *)(bytes + at));
        vector = _mm256_cmpeq_epi8(vector, _mm256_set1_epi8(character));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(vector) << at;
    }
    return mask;
}

FOR_AVX2 static void index_with_avx2(struct line_index *index, struct dialect dialect,
                                     struct text_span text) {
    index_with(index, dialect, text, match_in_vectors, list_bits);
}

#define FOR_AVX512 __attribute__((target("avx512f,avx512bw,avx512vbmi2,bmi,bmi2,popcnt")))

FOR_AVX512 ALWAYS_INLINE uint64_t match_in_one_vector(const char *bytes, char character) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(character));
}

FOR_AVX512 ALWAYS_INLINE uint32_t *compress_bits(uint32_t *list, uint64_t mask, uint32_t first,
                                                 int step) {
    (void)step;
    const __m512i numbers = _mm512_setr_epi64(
        0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110, 0x1F1E1D1C1B1A1918,
        0x2726252423222120, 0x2F2E2D2C2B2A2928, 0x3736353433323130, 0x3F3E3D3C3B3A3938);
    __m512i packed = _mm512_maskz_compress_epi8(mask, numbers),
            base = _mm512_set1_epi32((int)first);
    int count = __builtin_popcountll(mask);
    /* Short cells need a second 16 too often for a branch on that to be predicted. */
    for (int at = 0; at < 32 || at < count; at += 16) {
        __m512i places = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed));
        _mm512_storeu_si512(list + at, _mm512_add_epi32(base, places));
        packed = _mm512_alignr_epi32(packed, packed, 4);
    }
    return list + count;
}

FOR_AVX512 static void index_with_avx512(struct line_index *index, struct dialect dialect,
                                         struct text_span text) {
    index_with(index, dialect, text, match_in_one_vector, compress_bits);
}
#endif

void index_lines(struct line_index *index, struct dialect dialect, struct text_span text) {
#ifdef __x86_64__
    enum isa isa = isa_best();
    if (isa >= ISA_AVX2) {
        bool can_compress = isa == ISA_AVX512 && __builtin_cpu_supports("avx512vbmi2");
        (can_compress ? index_with_avx512 : index_with_avx2)(index, dialect, text);
        return;
    }
#endif
    index_with(index, dialect, text, match_in_words, list_bits);
}
