/* Finds a table's title, header and row of units, its width, and the field of each wanted column.
 */
#ifndef AKCTL_HEADER_H
#define AKCTL_HEADER_H

#include "layout.h"
#include "sample.h"

/* Moves the sample to where the data starts. */
void header_find(struct table_sample *sample, struct table_layout *layout);

#endif
