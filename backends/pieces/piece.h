/* The plan of a job in pieces. Rows that fit in a staging buffer go in batches (rows.c). A longer
 * row has rounds of its own, by its operation's method (sort.c, reduce.c, scan.c). */
#ifndef AKD_PIECES_PIECE_H
#define AKD_PIECES_PIECE_H

#include "counts.h"
#include "pieces/pieces.h"
#include "pieces/views.h"

enum {
    BATCHES_PER_ROUND = 256,
    OPERAND_ALIGNMENT = 128
};

/* Whole rows. Ragged ones cover `length` elements from `start`, and what lies outside the offsets
 * is a batch of no rows. */
struct piece_rows {
    int64_t first_row, rows, start, length;
};

struct pieces_plan;

/* What a round does on the host for each of its pieces, whose `index` counts from 0. */
struct piece_steps {
    /* Sets piece->job, and fills its inputs. With no `scatter`, this is all that the round does. */
    akd_status (*gather)(struct pieces_plan *plan, struct staged_piece *piece,
                         struct failure *failure);
    /* May be NULL. If not, the pieces run one at a time, and this keeps what the next one needs. */
    void (*pass_on)(struct pieces_plan *plan, const struct staged_piece *piece);
    akd_status (*scatter)(struct pieces_plan *plan, const struct staged_piece *piece,
                          struct failure *failure);
};

/* How an operation does one long row. */
struct method {
    /* A piece's elements, given the room for its operands; 0 if there is too little. */
    int64_t (*stretch)(const struct job *job, int64_t room);
    /* The size of `state`, for a row of that many pieces. */
    int64_t (*state_bytes)(const struct job *job, int64_t stretch, int64_t pieces, int buffers);
    /* Sets `steps`, and gives the pieces in a round: 0 once the row is done. */
    int64_t (*begin_round)(struct pieces_plan *plan, int round);
};

extern const struct method sort_method, reduce_method, scan_method;

struct pieces_plan {
    struct plan base;
    struct pieces_backend *pieces;
    const struct job *job;
    struct workspace *workspace;
    int64_t room; /* for a piece's operands */
    char *staging;
    int64_t buffer_bytes;
    struct staged_piece *in_flight; /* one for each staging buffer */

    const struct piece_steps *steps; /* of the round that is under way */
    int64_t round_pieces;
    int64_t first_steps; /* of this phase, each of which fills the buffer with its number */

    int64_t next_row, outside_done;
    struct piece_rows batches[BATCHES_PER_ROUND];

    /* The long row that is under way, if `round` is not negative. */
    int round;
    int64_t row_index, stretch, piece_count;
    struct row row;
    void *state;

    pthread_mutex_t lock; /* guards the rest */
    int64_t next_index, passed_on;
    struct failure failure; /* of the lowest piece that failed */
    int64_t failed_index;
    struct profile profile;
};

/* A contiguous job like the whole, with i64 indices and a reduction's partials, and no operands. */
struct job piece_model(const struct pieces_plan *plan, int64_t outer, int64_t length,
                       int64_t inner);
/* Checks the piece's job, and gives it operands in its staging buffer. */
akd_status piece_lay_out(const struct pieces_plan *plan, struct staged_piece *piece,
                         struct failure *failure);

/* Of the stretch with that index, in `total` elements. */
static inline int64_t stretch_length(const struct pieces_plan *plan, int64_t index, int64_t total) {
    return smaller(total - index * plan->stretch, plan->stretch);
}

/* Lays out a piece of the long row, and fills its inputs from the stretch with its index. */
akd_status piece_gather(const struct pieces_plan *plan, struct staged_piece *piece,
                        struct failure *failure);

/* What one element takes of a staging buffer, in all of a batch's operands. */
int64_t batch_element_bytes(const struct job *job);
/* Lists the batches that come before the next long row, sets `steps`, and gives their number. */
int64_t batches_begin(struct pieces_plan *plan);

/* Writes a reduction's result for one row of the whole. */
akd_status reduce_deliver(const struct job *job, int64_t row, const void *partial,
                          struct failure *failure);

#endif
