/* Sends each item to its rank, once, and makes each slice of the output from the pieces that came.
 *
 * A slice's pieces lie in an inbox in the array's order: by rank, and then by run. Where the CPU
 * did the sort and there are no values, they are merged in this process, and the rank's own pieces
 * stay in its runs. Otherwise the rank's device sorts the inbox, which keeps ties in that order. */
#include "sorting.h"

struct inbox {
    struct items items;
    MPI_Request *requests; /* that fill it, and that send the same slice to other ranks */
    int request_count;
};

struct exchange {
    struct mpi_sorting *sorting;
    /* The lengths of pieces, indexed as `cuts` is. `incoming` has the sender for the rank. */
    int64_t (*outgoing)[RUN_COUNT], (*incoming)[RUN_COUNT];
    struct inbox inboxes[2];
    int64_t *offsets;    /* of an inbox's pieces if they are merged, and else NULL */
    struct items output; /* where the next slice goes */
};

static int64_t part_of(const struct exchange *exchange, int rank, int slice) {
    return (int64_t)rank * exchange->sorting->slice_count + slice;
}

static int64_t slice_length(const struct exchange *exchange, int slice) {
    int64_t length = 0;
    for (int rank = 0; rank < exchange->sorting->team.size; rank++)
        for (int run = 0; run < RUN_COUNT; run++)
            length += exchange->incoming[part_of(exchange, rank, slice)][run];
    return length;
}

static bool share_lengths(struct exchange *exchange) {
    struct mpi_sorting *sorting = exchange->sorting;
    struct team *team = &sorting->team;
    exchange->outgoing = team_take(team, part_count(sorting), sizeof *exchange->outgoing);
    exchange->incoming = team_take(team, part_count(sorting), sizeof *exchange->incoming);
    if (!team_agree(team))
        return false;
    for (int64_t part = 0; part < part_count(sorting); part++)
        for (int run = 0; run < RUN_COUNT; run++)
            exchange->outgoing[part][run] = sorting->cuts[part + 1][run] - sorting->cuts[part][run];
    int count = sorting->slice_count * RUN_COUNT;
    return team_check_mpi(team, MPI_Alltoall(exchange->outgoing, count, MPI_INT64_T,
                                             exchange->incoming, count, MPI_INT64_T, team->comm));
}

static bool take_inboxes(struct exchange *exchange) {
    struct mpi_sorting *sorting = exchange->sorting;
    struct team *team = &sorting->team;
    int64_t longest = 0;
    for (int slice = 0; slice < sorting->slice_count; slice++)
        longest = larger(longest, slice_length(exchange, slice));
    /* Keys and values, in and out, each end in at most one short message for each piece. */
    int64_t item_size = (int64_t)(sorting->order.size + sorting->args->value_size);
    int64_t messages = 4 * RUN_COUNT * (int64_t)team->size +
                       (longest + team->self.count) * item_size / MAX_MESSAGE_BYTES;
    for (int at = 0; at < smaller(2, sorting->slice_count); at++)
        exchange->inboxes[at] = (struct inbox){items_take(sorting, longest),
                                               team_take(team, messages, sizeof(MPI_Request)), 0};
    if (sorting->sorted_on_cpu && !sorting->args->value_size)
        exchange->offsets = team_take(team, team->size * RUN_COUNT, sizeof *exchange->offsets);
    return team_agree(team);
}

static void post_bytes(struct team *team, struct inbox *inbox, char *data, size_t bytes, int peer,
                       bool is_outgoing) {
    for (size_t done = 0; done < bytes && !team->is_broken; done += MAX_MESSAGE_BYTES) {
        MPI_Request *request = &inbox->requests[inbox->request_count++];
        int count = message_bytes(bytes, done);
        team_check_mpi(team,
                       is_outgoing
                           ? MPI_Isend(data + done, count, MPI_BYTE, peer, 0, team->comm, request)
                           : MPI_Irecv(data + done, count, MPI_BYTE, peer, 0, team->comm, request));
    }
}

static void post_piece(struct mpi_sorting *sorting, struct inbox *inbox, struct items piece,
                       int64_t count, int peer, bool is_outgoing) {
    struct team *team = &sorting->team;
    if (peer == team->rank)
        return;
    post_bytes(team, inbox, piece.keys, (size_t)count * sorting->order.size, peer, is_outgoing);
    post_bytes(team, inbox, piece.values, (size_t)count * sorting->args->value_size, peer,
               is_outgoing);
}

static void post_slice(struct exchange *exchange, int slice) {
    struct mpi_sorting *sorting = exchange->sorting;
    struct team *team = &sorting->team;
    struct inbox *inbox = &exchange->inboxes[slice % 2];
    struct items room = inbox->items;
    inbox->request_count = 0;
    for (int rank = 0; rank < team->size; rank++) {
        for (int run = 0; run < RUN_COUNT && !(exchange->offsets && rank == team->rank); run++) {
            int64_t count = exchange->incoming[part_of(exchange, rank, slice)][run];
            post_piece(sorting, inbox, room, count, rank, false);
            room = items_from(sorting, room, count);
        }
    }
    /* Each rank starts with a different one, so that no link is everyone's first. */
    for (int step = 1; step < team->size; step++) {
        int rank = (team->rank + step) % team->size;
        int64_t part = part_of(exchange, rank, slice);
        for (int run = 0; run < RUN_COUNT; run++)
            post_piece(sorting, inbox, items_from(sorting, sorting->runs, sorting->cuts[part][run]),
                       exchange->outgoing[part][run], rank, true);
    }
}

/* This rank's own pieces are still in its runs. */
static struct items own_piece(const struct exchange *exchange, int slice, int run) {
    const struct mpi_sorting *sorting = exchange->sorting;
    return items_from(sorting, sorting->runs,
                      sorting->cuts[part_of(exchange, sorting->team.rank, slice)][run]);
}

static void merge_slice(struct exchange *exchange, int slice) {
    struct mpi_sorting *sorting = exchange->sorting;
    struct team *team = &sorting->team;
    akd_merge_args args = {.size = sizeof args,
                           .device = "local",
                           .descending = sorting->args->descending,
                           .nan_first = sorting->args->nan_first,
                           .output = exchange->output.keys};
    int64_t rows = 0, length = exchange->offsets[0] = 0;
    for (int rank = 0; rank < team->size; rank++) {
        for (int run = 0; run < RUN_COUNT; run++) {
            int64_t count = exchange->incoming[part_of(exchange, rank, slice)][run];
            if (rank == team->rank) {
                args.others[run].data = own_piece(exchange, slice, run).keys;
                args.others[run].length = count;
            } else if (count > 0) {
                exchange->offsets[++rows] = length += count;
            }
        }
    }
    args.input =
        akd_vector(sorting->args->input.type, exchange->inboxes[slice % 2].items.keys, length);
    args.rows = akd_ragged(exchange->offsets, rows);
    team_check(team, akd_merge(team->client, &args));
}

static void sort_slice(struct exchange *exchange, int slice) {
    struct mpi_sorting *sorting = exchange->sorting;
    struct items inbox = exchange->inboxes[slice % 2].items;
    int64_t length = 0, piece_count = 0;
    for (int rank = 0; rank < sorting->team.size; rank++) {
        for (int run = 0; run < RUN_COUNT; run++) {
            int64_t count = exchange->incoming[part_of(exchange, rank, slice)][run];
            if (rank == sorting->team.rank)
                items_copy(sorting, items_from(sorting, inbox, length),
                           own_piece(exchange, slice, run), count);
            length += count;
            piece_count += count > 0;
        }
    }
    if (piece_count > 1)
        items_sort(sorting, exchange->output, inbox, length, NULL);
    else
        items_copy(sorting, exchange->output, inbox, length);
}

static void finish_slice(struct exchange *exchange, int slice) {
    struct mpi_sorting *sorting = exchange->sorting;
    int64_t length = slice_length(exchange, slice);
    if (length == 0 || !team_is_well(&sorting->team))
        return;
    sorting->has_written = true;
    (exchange->offsets ? merge_slice : sort_slice)(exchange, slice);
    exchange->output = items_from(sorting, exchange->output, length);
}

bool exchange_and_merge(struct mpi_sorting *sorting) {
    struct team *team = &sorting->team;
    struct exchange exchange = {
        .sorting = sorting, .output = {sorting->args->sorted_keys, sorting->args->sorted_values}};
    if (!share_lengths(&exchange) || !take_inboxes(&exchange))
        return false;
    post_slice(&exchange, 0);
    for (int slice = 0; slice < sorting->slice_count; slice++) {
        struct inbox *inbox = &exchange.inboxes[slice % 2];
        if (team->is_broken ||
            !team_check_mpi(
                team, MPI_Waitall(inbox->request_count, inbox->requests, MPI_STATUSES_IGNORE)))
            return false;
        if (slice + 1 < sorting->slice_count)
            post_slice(&exchange, slice + 1);
        finish_slice(&exchange, slice);
    }
    return true;
}
