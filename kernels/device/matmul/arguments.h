/* What the host knows of the matrix product's kernel. */
#ifndef AKD_DEVICE_MATMUL_ARGUMENTS_H
#define AKD_DEVICE_MATMUL_ARGUMENTS_H

/* A block is a square of threads, and each has a square of sums in its registers. */
#define MATMUL_SIDE 16
#define MATMUL_CELLS(sum_bits) ((sum_bits) == 64 ? 4 : 8)

#endif
