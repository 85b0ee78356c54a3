/* The arithmetic of sampling, which has the same bits on every device.
 *
 * A token's weight is exp((logit - best) / temperature) as a fixed-point integer, so that sums of
 * weights are exact in any order. Random numbers are a hash of the seed, the step and the round. */
#ifndef AKD_COMMON_SAMPLE_H
#define AKD_COMMON_SAMPLE_H

#include "common/types.h"

#ifndef AKD_DIALECT
#define GLOBAL

INLINE float f32_of_bits(u32 bits) {
    float number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}

INLINE u32 bits_of_f32(float number) {
    u32 bits;
    __builtin_memcpy(&bits, &number, sizeof bits);
    return bits;
}

INLINE u64 multiply_high_64(u64 one, u64 other) {
    return (u64)((unsigned __int128)one * other >> 64);
}
#endif

/* The best token weighs 2^39, so a row of 2^24 has a total that fits. */
#define SAMPLE_WEIGHT_BITS 39
#define SAMPLE_MAX_LENGTH (1 << 24)
/* Each round of rejection halves the mass that is left, on average. */
#define SAMPLE_MAX_ROUNDS 256
/* Below this a temperature counts as 0, and above its inverse, as that. */
#define SAMPLE_LEAST_TEMPERATURE 8.673617379884035e-19F /* 2^-60 */

/* The first three are f32, and the others 64-bit integers. */
enum sample_option {
    SAMPLE_TEMPERATURE,
    SAMPLE_TOP_P,
    SAMPLE_MIN_P,
    SAMPLE_TOP_K,
    SAMPLE_SEED,
    SAMPLE_STEP,
    SAMPLE_OPTIONS
};

/* Each option is in `bits` if its count is 0, and else in a list of one, or of one for each row. */
struct sample_settings {
    u64 bits[SAMPLE_OPTIONS];
    i64 counts[SAMPLE_OPTIONS];
};

/* One row's options. */
struct sampler {
    float temperature, top_p, min_p;
    i64 top_k; /* 0 or -1 for no limit */
    u64 stream;
};

/* SplitMix64 (Steele, Lea and Flood, 2014), at place `number` of the sequence from `state`. */
INLINE u64 split_mix(u64 state, u64 number) {
    u64 bits = state + (number + 1) * 0x9e3779b97f4a7c15UL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
    return bits ^ bits >> 31;
}

INLINE u64 option_bits(const struct sample_settings *settings, enum sample_option option,
                       GLOBAL const void *list, i64 row) {
    i64 count = settings->counts[option], at = count > 1 ? row : 0;
    if (count == 0)
        return settings->bits[option];
    return option < SAMPLE_TOP_K ? ((GLOBAL const u32 *)list)[at] : ((GLOBAL const u64 *)list)[at];
}

/* A seed that all rows share is mixed with the row's number. */
INLINE struct sampler sampler_of(const struct sample_settings *settings,
                                 const u64 bits[SAMPLE_OPTIONS], i64 row) {
    struct sampler sampler;
    sampler.temperature = f32_of_bits((u32)bits[SAMPLE_TEMPERATURE]);
    sampler.top_p = f32_of_bits((u32)bits[SAMPLE_TOP_P]);
    sampler.min_p = f32_of_bits((u32)bits[SAMPLE_MIN_P]);
    sampler.top_k = (i64)bits[SAMPLE_TOP_K];
    u64 seed = split_mix(split_mix(bits[SAMPLE_SEED], 0),
                         settings->counts[SAMPLE_SEED] > 1 ? 0 : (u64)row);
    sampler.stream = split_mix(seed, bits[SAMPLE_STEP]);
    return sampler;
}

/* The first option that is out of range, or SAMPLE_OPTIONS. */
INLINE enum sample_option sampler_wrong_option(struct sampler sampler) {
    if (!(sampler.temperature >= 0 && sampler.temperature - sampler.temperature == 0))
        return SAMPLE_TEMPERATURE;
    if (!(sampler.top_p >= 0 && sampler.top_p <= 1))
        return SAMPLE_TOP_P;
    if (!(sampler.min_p >= 0 && sampler.min_p <= 1))
        return SAMPLE_MIN_P;
    return sampler.top_k < -1 ? SAMPLE_TOP_K : SAMPLE_OPTIONS;
}

/* How many of a row's best are kept. */
INLINE i64 sampler_count(struct sampler sampler, i64 length) {
    i64 count = sampler.temperature < SAMPLE_LEAST_TEMPERATURE ? 1 : sampler.top_k;
    return count > 0 && count < length ? count : length;
}

/* log2(e) / temperature. It divides integers, since a device's f32 division may be inexact. */
INLINE float sampler_scale(struct sampler sampler) {
    const u64 log2_e = 0xb8aa3b295c18UL; /* times 2^47 */
    const float least = SAMPLE_LEAST_TEMPERATURE, most = 1 / least;
    float temperature = sampler.temperature > least ? sampler.temperature : least;
    u32 bits = bits_of_f32(temperature < most ? temperature : most);
    u32 quotient = (u32)(log2_e / (0x800000 | (bits & 0x7fffff)));
    return (float)quotient * f32_of_bits((230 - (bits >> 23)) << 23);
}

/* The weight for 2^exponent, which is at most 1, to 3 parts in a million. A NaN, from inf - inf,
 * counts as 0. */
INLINE u64 sample_weight(float exponent, bool is_kept) {
    const float rounder = 12582912.0F; /* adding 1.5 * 2^23 leaves a whole number in the low bits */
    /* On the bits, which leaves a compiler no branch to make. At 48 halvings, a weight is 0. */
    u32 size = bits_of_f32(exponent) & 0x7fffffff;
    size = (size & -(u32)(size <= 0x7f800000)) | ((u32)is_kept - 1);
    float halvings = f32_of_bits(size < bits_of_f32(48.0F) ? size : bits_of_f32(48.0F));
    float whole = halvings + rounder, part = (whole - rounder) - halvings;
    /* 2 + 2^part, whose fraction bits are 2^part in units of 2^-22. */
    float power =
        3 + part * (0.693124175F +
                    part * (0.240240991F + part * (0.0559064262F + part * 0.00958285294F)));
    u64 fraction = bits_of_f32(power) & 0x7fffff;
    return fraction << (SAMPLE_WEIGHT_BITS - 22) >> (bits_of_f32(whole) - bits_of_f32(rounder));
}

/* A token is kept if those before it weigh less than this. The slack is for top_p's own rounding,
 * so that 0.1 of ten equal tokens is one. */
INLINE u64 sampler_nucleus(struct sampler sampler, u64 total) {
    if (sampler.top_p >= 1)
        return ~(u64)0;
    u64 mass = multiply_high_64(total, (u64)(sampler.top_p * 18446744073709551616.0F));
    return mass - (mass >> 22) + 1;
}

/* A token is kept if it weighs this much. The slack is for the weights' error. */
INLINE u64 sampler_least_weight(struct sampler sampler) {
    u64 least = (u64)(sampler.min_p * (float)((u64)1 << SAMPLE_WEIGHT_BITS));
    return least - (least >> 17);
}

/* A place from 0 to below `total`. */
INLINE u64 sampler_random(struct sampler sampler, u32 round, u64 total) {
    return multiply_high_64(split_mix(sampler.stream, round), total);
}

#endif
