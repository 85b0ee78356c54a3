/* Lets akctl's reader of text run many times in one process. Its refusals jump back here, and its
 * buffers come from malloc, at just the size asked for, so that AddressSanitizer guards them. Its
 * threads' tasks run on one, last first, so that a run can be repeated. */
#ifndef AKD_TEXT_HARNESS_H
#define AKD_TEXT_HARNESS_H

#include <stdio.h>

#include "simd/isa.h"

/* The reader takes no better instruction set than this. */
extern enum isa highest_isa;

/* Runs `read` until it returns or dies, and then `close`. Its messages go to `transcript`. */
void survive(void (*read)(void *context), void (*close)(void *context), void *context,
             FILE *transcript);

#endif
