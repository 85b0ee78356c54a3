/* Rows that do not follow each other in memory, such as a matrix's columns, are sorted a tile at a
 * time in packed copies. Each line of the operands is then fetched once for all the rows in it. */
#ifndef AKD_CPU_SORT_TILES_H
#define AKD_CPU_SORT_TILES_H

#include "cpu/sort/sorting.h"

enum {
    TILE_MAX_ROWS = MOST_MOVED_ROWS
};

struct row_tile {
    /* The same sort, of the packed copies. */
    struct sorting sorting;
    struct job job;
    /* Of each row, in the input and in the operands that have its shape. */
    i64 starts[TILE_MAX_ROWS], shaped_starts[TILE_MAX_ROWS];
};

/* The most rows in a tile, or 0 if the job's rows are sorted where they lie. */
i64 tile_rows(const struct sorting *sorting);
/* Readies a tile for tile_rows() rows. */
void tile_open(struct row_tile *tile, const struct sorting *sorting, struct memory_layout *layout);
/* Copies `count` rows from `first` in. */
void tile_load(struct row_tile *tile, const struct sorting *sorting, i64 first, i64 count);
/* Copies their results out. */
void tile_store(const struct row_tile *tile, const struct sorting *sorting);

#endif
