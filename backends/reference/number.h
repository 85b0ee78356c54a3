/* Elements as plain numbers. A long double holds every value of every type exactly. */
#ifndef AKD_NUMBER_H
#define AKD_NUMBER_H

#include "operand.h"

typedef long double number;

uint64_t element_load(const void *array, int64_t index, akd_type type);
/* Stores the low bits. */
void element_store(void *array, int64_t index, akd_type type, uint64_t bits);

/* NaT is a NaN. */
number number_of_bits(uint64_t bits, akd_type type);
/* A float is rounded to nearest, ties to even. An integer is truncated and held to its range. */
uint64_t bits_of_number(number value, akd_type type);

/* An operand's elements. The index counts from its `data`, so the caller applies the strides. */
uint64_t operand_bits(const struct operand *operand, int64_t index);
number operand_value(const struct operand *operand, int64_t index);
void operand_store(const struct operand *operand, int64_t index, uint64_t bits);

#endif
