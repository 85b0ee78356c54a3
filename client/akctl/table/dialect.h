/* Finds what parts a file's cells, and whether quotes enclose them. */
#ifndef AKCTL_DIALECT_H
#define AKCTL_DIALECT_H

#include "sample.h"

/* Sets the sample's dialect. If a lone column is to serve for the first that is wanted, it takes
 * that choice's name away. */
void dialect_find(struct table_sample *sample, struct choice_list *wanted);
/* With nothing known of the wanted columns. */
char dialect_guess_delimiter(struct table_sample sample);

#endif
