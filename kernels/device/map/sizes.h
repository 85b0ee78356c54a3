/* How an expression's elements are laid over blocks and arrays. The host includes this too. */
#ifndef AKD_DEVICE_MAP_SIZES_H
#define AKD_DEVICE_MAP_SIZES_H

#include "common/partial.h"

#define MAP_THREADS 256
#define MAP_ITEMS 4
#define MAP_ARRAYS 8

/* A layout's table has these words for each axis, from the last, and then an extent of 0. A GPU
 * divides slowly, so where the multiplier is not 0, a product and a shift divide by the extent. */
#define AXIS_EXTENT 0
#define AXIS_MULTIPLIER 1
#define AXIS_SHIFT 2
#define AXIS_STRIDES 3
#define AXIS_WORDS (AXIS_STRIDES + MAP_ARRAYS)

#endif
