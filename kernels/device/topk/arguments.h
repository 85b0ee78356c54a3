/* What the top-k's planner tells its kernels. The host includes this too. */
#ifndef AKD_DEVICE_TOPK_ARGUMENTS_H
#define AKD_DEVICE_TOPK_ARGUMENTS_H

#include "device/reduce/ranking.h"

/* The elements that each thread of a short row's team holds: 16 registers of them. */
#define TEAM_ITEMS(key_bits) (512 / (key_bits))
/* Bins in a pass of radix selection: a few for each thread. */
#define SELECT_BIN_BITS(threads) ((threads) < 1024 ? 10 : 11)

struct topk_job {
    struct key_ranking ranking;
    u64 k;
    u64 padding; /* the value where a ragged row has no element */
    u32 wanted;  /* k, or the longest row's length if that is less */
    u32 element_bits;
    u32 index_bits; /* 0 if the indices are not asked for */
    u32 writes_values, has_ids, is_reversed, is_unsorted;
};

/* A sample has one item from each run of 2^spacing_bits. The threshold is any that takes from
 * `least` to `most` of them. */
struct sampling {
    u32 spacing_bits, least, most;
    u32 seed;
};

/* A job of up to this many elements has the seed 0. It is over soon even if its sample misleads,
 * and so the seeded suite can mislead it on any device, and repeat a failure. */
#define MOST_ELEMENTS_UNSEEDED (1 << 17)

/* A hash whose high bits are the most random. */
INLINE u32 mix_bits(u32 number) {
    u32 mixed = number * 0x9e3779b1U;
    return (mixed ^ mixed >> 15) * 0x85ebca6bU;
}

INLINE u32 sample_position(struct sampling sampling, u32 run) {
    u64 mixed = mix_bits(run + sampling.seed);
    return run << sampling.spacing_bits | (u32)(mixed << sampling.spacing_bits >> 32);
}

/* Where many blocks share a row, the items that pass its threshold go to its list. */
struct list_head {
    u64 threshold_key;
    u32 threshold_tag;
    u32 count; /* may be more than the list holds */
};

struct list_shape {
    u32 capacity; /* of each row's list; 0 if there are none */
    u32 step;     /* from one key or tag to the next: 2 where they are paired in a u64 */
};

/* A node of a tournament tree has 256 bytes of children. */
#define NODE_VECTOR_BITS 4
#define NODE_VECTORS (1 << NODE_VECTOR_BITS)
#define NODE_KEYS(key_bits) (NODE_VECTORS * 128 / (key_bits))
/* The vectors that a thread reads of each tile, as it builds the tree. */
#define TILE_LOADS 4

/* The nodes that each row has at each level: whole vectors of them. */
struct tree_shape {
    u32 lower_count;
    u32 upper_count; /* 0 if the lower level is the top */
};

#endif
