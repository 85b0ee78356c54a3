/* A column of numbers as a plain vector. */
#ifndef AKD_COLUMN_VALUES_H
#define AKD_COLUMN_VALUES_H

#include "chunks.h"

/* As akd_values, for a column that is open. */
akd_status write_values(const struct arrow_column *column, const akd_values_args *args);

#endif
