/* Tiled GEMM, with register blocking and double buffering.
 *
 * A block walks the depth a slab at a time. While it multiplies one slab of each factor out of
 * shared memory, the next is on its way into registers, and from there goes into the other half of
 * shared memory, so that a slab takes one barrier. Each sum is made in order.
 *
 * The sums take most of a thread's registers, and hide latency in place of occupancy. */
#define RESIDENT_BLOCKS 2
#include "device/dialect.h"

#include "common/matmul.h"
#include "device/matmul/arguments.h"

#define CELLS MATMUL_CELLS(SUM_BITS)
#define TILE (MATMUL_SIDE * CELLS)
#define SLAB 8
/* A thread's lines come in runs of 16 bytes, which it reads from shared memory at once. */
#define RUN (128 / SUM_BITS)
#define LOADED_LINES (THREADS / SLAB)
#define LOADS (TILE / LOADED_LINES)
/* Blocks that run together take this many rows of tiles, and so share their factors in the cache.
 */
#define BAND 8

typedef PASTE(f, SUM_BITS) real;
typedef PASTE(u, SUM_BITS) word;
#define real_of_bits PASTE(PASTE(f, SUM_BITS), _of_bits)
#define fused PASTE(fused_, SUM_BITS)

/* The padding spreads the stores of a transposed slab over the banks. */
struct __attribute__((aligned(16))) slab {
    real values[SLAB][TILE + RUN];
};

struct slabs {
    struct slab left[2], right[2];
};

INLINE word load_word(GLOBAL const u8 *elements, i64 index, struct element_format format) {
    if (SUM_BITS == 32 && format.bits == 16)
        return ((GLOBAL const u16 *)elements)[index];
    return ((GLOBAL const word *)elements)[index];
}

INLINE real real_of_word(word bits, struct element_format format) {
    if (SUM_BITS == 32 && format.bits == 16)
        return format.fraction_bits == 10 ? f32_of_f16_bits((u16)bits)
                                          : f32_of_bits((u32)bits << 16);
    return real_of_bits(bits);
}

/* A thread's part in loading a factor: one depth of each slab, in lines that are LOADED_LINES
 * apart. Neighbouring threads take neighbours in memory, whichever way the factor lies. */
struct loader {
    i64 index;
    u32 line, depth, lines;
    word words[LOADS];
};

INLINE struct loader loader_of(struct factor_strides strides, i64 matrix, i64 first, i64 lines) {
    struct loader loader;
    bool along_lines = strides.depth == 1 || strides.depth == -1;
    loader.line = along_lines ? thread_index() / SLAB : thread_index() % LOADED_LINES;
    loader.depth = along_lines ? thread_index() % SLAB : thread_index() / LOADED_LINES;
    loader.lines = lines - first < TILE ? (u32)(lines - first) : TILE;
    loader.index = matrix * strides.matrix + (first + loader.line) * strides.line +
                   loader.depth * strides.depth;
    return loader;
}

/* What lies past the factor's edges is 0. */
INLINE void load_slab(struct loader *loader, GLOBAL const u8 *factor, struct factor_strides strides,
                      i64 depth_left, struct element_format format) {
    UNROLL
    for (u32 at = 0; at < LOADS; at++)
        loader->words[at] =
            loader->depth < depth_left && loader->line + at * LOADED_LINES < loader->lines
                ? load_word(factor, loader->index + at * LOADED_LINES * strides.line, format)
                : 0;
    loader->index += SLAB * strides.depth;
}

INLINE void store_slab(const struct loader *loader, SHARED struct slab *slab,
                       struct element_format format) {
    UNROLL
    for (u32 at = 0; at < LOADS; at++)
        slab->values[loader->depth][loader->line + at * LOADED_LINES] =
            real_of_word(loader->words[at], format);
}

/* Where in the tile a thread's cell lies, along the side where the thread has that coordinate. */
INLINE u32 line_of(u32 coordinate, u32 cell) {
    return cell / RUN * (MATMUL_SIDE * RUN) + coordinate * RUN + cell % RUN;
}

INLINE void multiply_slab(SHARED const struct slab *left, SHARED const struct slab *right, u32 down,
                          u32 across, real sums[CELLS][CELLS]) {
    UNROLL
    for (u32 depth = 0; depth < SLAB; depth++) {
        real rows[CELLS], columns[CELLS];
        UNROLL
        for (u32 cell = 0; cell < CELLS; cell++) {
            rows[cell] = left->values[depth][line_of(down, cell)];
            columns[cell] = right->values[depth][line_of(across, cell)];
        }
        UNROLL
        for (u32 cell = 0; cell < CELLS * CELLS; cell++)
            sums[cell / CELLS][cell % CELLS] =
                fused(rows[cell / CELLS], columns[cell % CELLS], sums[cell / CELLS][cell % CELLS]);
    }
}

INLINE void store_result(GLOBAL u8 *results, i64 index, real value, struct element_format format) {
    if (SUM_BITS == 32 && format.bits == 16)
        ((GLOBAL u16 *)results)[index] =
            (u16)narrow_f32_bits(bits_of_f32((f32)value), format.fraction_bits);
    else
        ((GLOBAL real *)results)[index] = value;
}

KERNEL(multiply_tiles, struct slabs, VALUE(struct matmul_shape, shape), BUFFER(const u8, left),
       BUFFER(const u8, right), VALUE(u64, alpha_bits), VALUE(u64, beta_bits),
       BUFFER(const u8, addend), BUFFER(u8, results)) {
    u32 tiles_down = (u32)((shape.rows + TILE - 1) / TILE);
    u32 tiles_across = (u32)((shape.columns + TILE - 1) / TILE);
    u32 matrix = block_index() / (tiles_down * tiles_across);
    u32 tile = block_index() % (tiles_down * tiles_across);
    u32 band = tile / tiles_across / BAND * BAND, in_band = tile - band * tiles_across;
    u32 height = tiles_down - band < BAND ? tiles_down - band : BAND;
    i64 top = (i64)(band + in_band % height) * TILE, edge = (i64)(in_band / height) * TILE;
    i64 corner = (matrix * shape.rows + top) * shape.columns + edge;

    struct loader rows = loader_of(shape.left, matrix, top, shape.rows);
    struct loader columns = loader_of(shape.right, matrix, edge, shape.columns);
    u32 down = thread_index() / MATMUL_SIDE, across = thread_index() % MATMUL_SIDE;
    bool has_cells = line_of(down, 0) < rows.lines && line_of(across, 0) < columns.lines;
    real sums[CELLS][CELLS];
    UNROLL
    for (u32 cell = 0; cell < CELLS * CELLS; cell++)
        sums[cell / CELLS][cell % CELLS] = 0;

    /* The first turn only loads, and the last loads only zeros. */
    u32 side = 0;
    NO_UNROLL
    for (i64 start = 0; start < shape.depth + SLAB; start += SLAB, side ^= 1) {
        load_slab(&rows, left, shape.left, shape.depth - start, shape.input);
        load_slab(&columns, right, shape.right, shape.depth - start, shape.input);
        if (start > 0 && has_cells)
            multiply_slab(&shared->left[side ^ 1], &shared->right[side ^ 1], down, across, sums);
        store_slab(&rows, &shared->left[side], shape.input);
        store_slab(&columns, &shared->right[side], shape.input);
        block_barrier();
    }

    real alpha = real_of_bits((word)alpha_bits), beta = real_of_bits((word)beta_bits);
    UNROLL
    for (u32 cell = 0; cell < CELLS * CELLS; cell++) {
        u32 row = line_of(down, cell / CELLS), column = line_of(across, cell % CELLS);
        if (row >= rows.lines || column >= columns.lines)
            continue;
        i64 index = corner + row * shape.columns + column;
        real value = alpha * sums[cell / CELLS][cell % CELLS];
        if (beta != 0)
            value += beta * real_of_word(load_word(addend, index, shape.result), shape.result);
        store_result(results, index, value, shape.result);
    }
}
